#include "types.cuh"

extern "C" __global__ void mean(app::Survey* survey) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= survey->stations.size()) return;
    app::Station& station = survey->stations[i];
    for (float reading : station.readings) station.mean += reading / station.readings.size();
}
