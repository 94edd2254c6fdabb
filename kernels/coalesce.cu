// Neighbouring threads read 4,004 bytes apart from records, and 4 bytes apart from columns.
__device__ float element(const Records& data, unsigned i, int k) { return data.records[i].L[k]; }
__device__ float element(const Columns& data, unsigned i, int k) { return data.records.L[k][i]; }

// One thread per record.
template <class Data>
__global__ void add_up(const Data* data, float* sums) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= data->records.size()) return;

    float sum = 0;
#pragma unroll 20
    for (int k = 0; k < 1000; k++) sum += element(*data, i, k);
    sums[i] = sum;
}
