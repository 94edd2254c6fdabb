// Copies arrays between pinned host memory and an image, and rearranges their elements' bytes on the way.
#pragma once
#include "scan.cuh"

// These three, and `Chunk`, are as in image/copy_list.rs.
constexpr u32 TILE_BYTES = 2048;
constexpr u32 BOOL_BYTE = 1 << 15;
constexpr u32 PADDING_BYTE = 0xffff;
// The bus is fastest if each of a warp's accesses is to one such line.
constexpr u32 LINE_BYTES = 128;
constexpr u32 TILE_LINES = TILE_BYTES / LINE_BYTES + 1;

struct Chunk {
    u8 *host, *device;
    u32 len, byte_map;
};

// Some whole elements of a chunk, in shared memory as the host has them. They take the bytes from `first` to `end`
// of both `bytes` and `host`, which starts a line.
struct Tile {
    u8 *bytes, *host, *device;
    u32 first, end, device_bytes, host_size, device_size;
    const unsigned short* byte_map;

    // Calls `visit(the byte's offset on the device, its entry in the byte map, its offset in the tile)`.
    template <class F> __device__ void for_device_bytes(F visit) const {
        for (u32 at = threadIdx.x % 32; at < device_bytes; at += 32) {
            u32 element = at / device_size, entry = byte_map[at - element * device_size];
            visit(at, entry, first + element * host_size + (entry & ~BOOL_BYTE));
        }
    }

    // Copies from `first` to `end`, and touches no other byte on either side.
    __device__ void copy(u8* to, const u8* from) const {
        u32 lane = threadIdx.x % 32, words[TILE_LINES];
        u32 words_start = lesser(round_up(first, 4), end), words_end = end < words_start + 4 ? words_start : end / 4 * 4;
        auto is_inside = [&](u32 at) { return at >= words_start && at < words_end; };
        // All loads are under way before the first is waited for.
#pragma unroll
        for (u32 line = 0, at = 4 * lane; line < TILE_LINES; line++, at += LINE_BYTES) {
            if (is_inside(at)) words[line] = *(const u32*)(from + at);
        }
        u32 edge = lane < 4 ? first + lane : words_end + lane - 4;
        if (edge < (lane < 4 ? words_start : end)) to[edge] = from[edge];
#pragma unroll
        for (u32 line = 0, at = 4 * lane; line < TILE_LINES; line++, at += LINE_BYTES) {
            if (is_inside(at)) *(u32*)(to + at) = words[line];
        }
    }
};

// Gives `work` the `chunk_count` chunks at `output`, whose byte maps are at `root`. A warp takes a chunk.
template <class F> __device__ void for_tiles(const Parameters& walk, F work) {
    __shared__ u32 tiles[MOST_BLOCK_THREADS / 32][TILE_LINES * LINE_BYTES / 4];
    for (u64 number = thread_number() / 32; number < walk.chunk_count; number += thread_count() / 32) {
        Chunk chunk = ((const Chunk*)walk.output)[number];
        const unsigned short* map = (const unsigned short*)walk.root + chunk.byte_map;
        u32 host_size = map[0], device_size = map[1], most = TILE_BYTES / host_size;
        for (u32 done = 0; done < chunk.len; done += most) {
            u8* host = chunk.host + done * host_size;
            u32 len = lesser(most, chunk.len - done), first = (u64)host % LINE_BYTES;
            work(Tile{(u8*)tiles[threadIdx.x / 32], host - first, chunk.device + done * device_size, first,
                      first + len * host_size, len * device_size, host_size, device_size, map + 2});
            __syncwarp();
        }
    }
}

extern "C" __global__ void copy_from_host(Parameters walk) {
    for_tiles(walk, [](const Tile& tile) {
        tile.copy(tile.bytes, tile.host);
        __syncwarp();
        tile.for_device_bytes([&](u32 at, u32 entry, u32 from) { tile.device[at] = entry == PADDING_BYTE ? 0 : tile.bytes[from]; });
    });
}

// A tile with an invalid `bool` is not written, so the host's value stays valid.
extern "C" __global__ void copy_to_host(Parameters walk) {
    for_tiles(walk, [&](const Tile& tile) {
        // For the host's padding.
        for (u32 word = threadIdx.x % 32; 4 * word < tile.end; word += 32) ((u32*)tile.bytes)[word] = 0;
        __syncwarp();
        bool is_invalid = false;
        tile.for_device_bytes([&](u32 at, u32 entry, u32 to) {
            if (entry == PADDING_BYTE) return;
            u8 byte = tile.bytes[to] = tile.device[at];
            is_invalid |= entry & BOOL_BYTE && byte > 1;
        });
        __syncwarp();
        if (__any_sync(~0u, is_invalid)) walk.fail(); else tile.copy(tile.host, tile.bytes);
    });
}
