// The classic kernels whose threads work together. Each gives exact results, so both devices must agree.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

namespace cg = cooperative_groups;

constexpr unsigned ALL = 0xffffffff;
constexpr int TILE = 16;

__device__ unsigned global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// The last warp may be partial.
__device__ uint32_t sum_in_block(uint32_t value) {
    static __shared__ uint32_t of_warp[32];
    const unsigned lane = threadIdx.x % 32, lanes = min(32u, blockDim.x - (threadIdx.x - lane));
    for (unsigned step = 16; step; step /= 2) {
        const uint32_t other = __shfl_down_sync(ALL >> (32 - lanes), value, step);
        if (lane + step < lanes) value += other;
    }
    if (lane == 0) of_warp[threadIdx.x / 32] = value;
    __syncthreads();
    uint32_t sum = 0;
    for (unsigned warp = 0; warp * 32 < blockDim.x; warp++) sum += of_warp[warp];
    return sum;
}

__global__ void reduce(const uint32_t* in, uint32_t* out, uint32_t n) {
    const uint32_t sum = sum_in_block(global_index() < n ? in[global_index()] : 0);
    if (threadIdx.x == 0) atomicAdd(out, sum);
}

// Each block's inclusive sums, in two buffers of dynamic shared memory.
__global__ void scan(const uint32_t* __restrict__ in, uint32_t* __restrict__ out, uint32_t n) {
    extern __shared__ uint32_t buffers[];
    if (global_index() >= n) return;
    uint32_t *from = buffers, *to = buffers + blockDim.x;
    from[threadIdx.x] = in[global_index()];
    for (unsigned step = 1; step < blockDim.x; step *= 2) {
        __syncthreads();
        to[threadIdx.x] = from[threadIdx.x] + (threadIdx.x >= step ? from[threadIdx.x - step] : 0);
        uint32_t* const written = to;
        to = from, from = written;
    }
    out[global_index()] = from[threadIdx.x];
}

__global__ void transpose(const uint32_t* in, uint32_t* out, uint32_t side) {
    __shared__ uint32_t tile[TILE][TILE + 1];
    unsigned x = blockIdx.x * TILE + threadIdx.x, y = blockIdx.y * TILE + threadIdx.y;
    if (x < side && y < side) tile[threadIdx.y][threadIdx.x] = in[y * side + x];
    __syncthreads();
    x = blockIdx.y * TILE + threadIdx.x, y = blockIdx.x * TILE + threadIdx.y;
    if (x < side && y < side) out[y * side + x] = tile[threadIdx.x][threadIdx.y];
}

// The product of a matrix with itself.
template <int Side>
__global__ void __launch_bounds__(Side * Side) square(const uint32_t* in, uint32_t* out, uint32_t side) {
    __shared__ uint32_t left[Side][Side], right[Side][Side];
    const unsigned x = blockIdx.x * Side + threadIdx.x, y = blockIdx.y * Side + threadIdx.y;
    const auto at = [&](unsigned row, unsigned column) { return row < side && column < side ? in[row * side + column] : 0; };
    uint32_t sum = 0;
    for (unsigned start = 0; start < side; start += Side) {
        left[threadIdx.y][threadIdx.x] = at(y, start + threadIdx.x);
        right[threadIdx.y][threadIdx.x] = at(start + threadIdx.y, x);
        __syncthreads();
#pragma unroll
        for (int k = 0; k < Side; k++) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
        __syncthreads();
    }
    if (x < side && y < side) out[y * side + x] = sum;
}

// 16,384 bins take 64 KiB, which is more than a kernel gets unasked.
__global__ void histogram(const uint32_t* in, uint32_t* out, uint32_t n) {
    extern __shared__ __align__(16) unsigned char memory[];
    uint32_t* const bins = reinterpret_cast<uint32_t*>(memory);
    for (unsigned bin = threadIdx.x; bin < 16384; bin += blockDim.x) bins[bin] = 0;
    __syncthreads();
    for (unsigned i = global_index(); i < n; i += gridDim.x * blockDim.x) atomicAdd(&bins[in[i] % 16384], 1);
    __syncthreads();
    for (unsigned bin = threadIdx.x; bin < 16384; bin += blockDim.x) atomicAdd(&out[bin], bins[bin]);
}

// A bitonic sort of each block's keys.
__global__ void sort(const uint32_t* in, uint32_t* out, uint32_t n) {
    __shared__ uint32_t keys[1024];
    const unsigned own = threadIdx.x;
    keys[own] = global_index() < n ? in[global_index()] : UINT32_MAX;
    for (unsigned run = 2; run <= blockDim.x; run *= 2) {
        for (unsigned step = run / 2; step; step /= 2) {
            __syncthreads();
            const uint32_t mine = keys[own], theirs = keys[own ^ step];
            __syncthreads();
            keys[own] = !(own & run) == !(own & step) ? min(mine, theirs) : max(mine, theirs);
        }
    }
    if (global_index() < n) out[global_index()] = keys[own];
}

// Moves each block's odd values to its front, in order, and ends the block with their count.
__global__ void compact(const uint32_t* in, uint32_t* out, uint32_t n) {
    __shared__ unsigned counts[32];
    const bool keeps = global_index() < n && threadIdx.x + 1 < blockDim.x && in[global_index()] % 2;
    const unsigned votes = __ballot_sync(ALL, keeps), lane = threadIdx.x % 32;
    if (lane == 0) counts[threadIdx.x / 32] = __popc(votes);
    const int total = __syncthreads_count(keeps);
    unsigned place = __popc(votes & ~(ALL << lane));
    for (unsigned warp = 0; warp < threadIdx.x / 32; warp++) place += counts[warp];
    if (keeps) out[blockIdx.x * blockDim.x + place] = in[global_index()];
    if (threadIdx.x + 1 == blockDim.x) out[global_index()] = total;
}

// For each value: its tile's sum, the sum of those before it, and the next one, combined.
template <int Width>
__global__ void tiles(const uint32_t* in, uint32_t* out, uint32_t) {
    const cg::thread_block block = cg::this_thread_block();
    const auto tile = cg::tiled_partition<Width>(block);
    const unsigned i = block.group_index().x * block.size() + tile.meta_group_rank() * Width + tile.thread_rank();
    const uint32_t sum = cg::reduce(tile, in[i], cg::plus<uint32_t>());
    const uint32_t before = cg::exclusive_scan(tile, in[i]);
    const uint32_t next = tile.shfl(in[i], (tile.thread_rank() + 1) % Width);
    cg::sync(block);
    out[i] = sum ^ (3 * before) ^ (5 * next);
}

// The sum of each warp's pairs of halves, with a rounding at every step, and its first as a bfloat16.
__global__ void halves(const __half* in, __half* sums, __nv_bfloat16* firsts) {
    __half2 pair = reinterpret_cast<const __half2*>(in)[global_index()];
    for (int step = 16; step; step /= 2) pair = __hadd2(pair, __shfl_xor_sync(ALL, pair, step));
    if (threadIdx.x % 32) return;
    sums[global_index() / 32] = __low2half(pair) + __high2half(pair);
    firsts[global_index() / 32] = __float2bfloat16(__half2float(__low2half(pair)));
}
