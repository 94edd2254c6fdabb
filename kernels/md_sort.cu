// Host code, built by nvcc. md.cuh is the header that marshal renders.

#include <thrust/execution_policy.h>
#include <thrust/sort.h>

#include <cstdio>
#include <exception>

#include "md.cuh"

extern "C" bool sort_atoms(int* cell_ids, Atom* atoms, size_t count, cudaStream_t stream) try {
    thrust::sort_by_key(thrust::cuda::par.on(stream), cell_ids, cell_ids + count, atoms);
    return true;
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return false;
}
