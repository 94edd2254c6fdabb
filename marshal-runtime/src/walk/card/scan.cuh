// Prefix sums over a whole grid, which give every item its place without an atomic, and so the same place every time.
#pragma once
#include "walk.cuh"

constexpr int MOST_BLOCK_THREADS = 256;

// A scan mostly waits for memory, so it gives up registers for more threads.
#define SCAN_BOUNDS __launch_bounds__(MOST_BLOCK_THREADS, 4)

// Damaged lengths can add up to anything.
__device__ inline u64 saturating_add(u64 a, u64 b) { return a + b < a ? ~0ull : a + b; }

template <int N> struct Sums {
    u64 of[N];

    __device__ void add(const Sums& other) {
        for (int i = 0; i < N; i++) of[i] = saturating_add(of[i], other.of[i]);
    }

    __device__ bool is_zero() const {
        u64 bits = 0;
        for (int i = 0; i < N; i++) bits |= of[i];
        return bits == 0;
    }

    __device__ Sums from_lower_lane(int distance) const {
        Sums lower;
        for (int i = 0; i < N; i++) lower.of[i] = __shfl_up_sync(~0u, of[i], distance);
        return threadIdx.x % 32 >= distance ? lower : Sums{};
    }
};

// The sum of `own` over the block's earlier threads. `total` gets the sum over all of them added.
template <int N> __device__ Sums<N> scan_block(Sums<N> own, Sums<N>& total) {
    // Each warp's sums, which then become the sums of the warps before it. The block's own come last.
    __shared__ Sums<N> warps[MOST_BLOCK_THREADS / 32 + 1];
    for (int distance = 1; distance < 32; distance *= 2) own.add(own.from_lower_lane(distance));
    Sums<N> before = own.from_lower_lane(1);
    __syncthreads();
    if (threadIdx.x % 32 == 31) warps[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x < N) {
        u64 sum = 0;
        for (u32 warp = 0; warp <= blockDim.x / 32; warp++) {
            u64 next = warp < blockDim.x / 32 ? saturating_add(sum, warps[warp].of[threadIdx.x]) : 0;
            warps[warp].of[threadIdx.x] = sum;
            sum = next;
        }
    }
    __syncthreads();
    before.add(warps[threadIdx.x / 32]);
    total.add(warps[blockDim.x / 32]);
    return before;
}

struct NeverSkip {
    template <int N> __device__ bool operator()(u64, u64, const Sums<N>&) const { return false; }
};

// Calls `emit(number, item, sums of the earlier items)` for each number from `first` to `end`, and leaves the
// totals in the status. `make(number)` gives an item, which has `sums`. Each block takes consecutive items.
// A grid of several blocks is launched twice: the first pass only sums each block's items. If all their sums were zero,
// `skip(first, end, sums of the earlier items)` can stand in for their `emit`s, and returns whether it has.
template <int N, class Make, class Emit, class Skip = NeverSkip>
__device__ void scan(const Parameters& walk, u64 first, u64 end, Make make, Emit emit, Skip skip = {}) {
    u64 per_block = (end - first + thread_count() - 1) / thread_count() * blockDim.x;
    first = lesser(first + blockIdx.x * per_block, end);
    end = lesser(first + per_block, end);

    Sums<N>* block_sums = (Sums<N>*)walk.block_sums;
    Sums<N> own{}, total{};
    if (walk.is_first_pass) {
        for (u64 number = first + threadIdx.x; number < end; number += blockDim.x) own.add(make(number).sums);
        scan_block(own, total);
        if (threadIdx.x == 0) block_sums[blockIdx.x] = total;
        return;
    }

    for (u32 block = threadIdx.x; block < blockIdx.x; block += blockDim.x) own.add(block_sums[block]);
    if (blockIdx.x > 0) scan_block(own, total);
    if (gridDim.x > 1 && first < end && block_sums[blockIdx.x].is_zero() && skip(first, end, total)) first = end;
    for (u64 tile = first; tile < end; tile += blockDim.x) {
        u64 number = tile + threadIdx.x;
        decltype(make(0)) item{};
        if (number < end) item = make(number);
        Sums<N> before = total;
        // A tree's leaves add no target, and few of its targets are blocks.
        if (__syncthreads_or(!item.sums.is_zero())) before.add(scan_block(item.sums, total));
        if (number < end) emit(number, item, before);
    }
    if (blockIdx.x == gridDim.x - 1 && threadIdx.x == 0) *(Sums<N>*)walk.status->sums = total;
}
