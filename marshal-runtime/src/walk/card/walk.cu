// The card's walker. After a change here, run scripts/build-ptx.
#include "ragged.cuh"
#include "repack.cuh"
#include "trace.cuh"
#include "write.cuh"
#include "zero_copy.cuh"

// Adds the checksum of `image_bytes` at `root` to the status, as walk/checksum.rs defines it.
extern "C" __global__ void checksum(Parameters walk) {
    u64 sum = 0;
    for (u64 word = thread_number(); word < walk.image_bytes / WORD; word += thread_count()) {
        sum += mix(((const u64*)walk.root)[word] + (word + 1) * 0x9e3779b97f4a7c15ull);
    }
    for (int distance = 16; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) atomicAdd(&walk.status->sums[0], sum);
}
