#include "overflow.h"

// One thread per counter.
__global__ void count(overflow* parts, int part_count, int counters) {
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= part_count * counters) return;

    overflow& part = parts[index / counters];
    part.OF[index % counters] += part.part_no;
}
