// Gives the targets that have been found new places, and copies them there. walk/host/repack.rs has the same rules.
#pragma once
#include "scan.cuh"

// Targets are copied in chunks, so that threads share a long one.
constexpr u64 CHUNK_BYTES = 1024;
// The position of a target that takes no room in the copy.
constexpr u64 NOWHERE = ~0ull;

__device__ inline Extent extent_of(const Parameters& walk, u64 target) {
    Extent extent(walk.pointer_to(target), walk.type_of(target), walk.targets.room()[target]);
    if (walk.targets.original()[target] != NONE) extent.bytes = 0;
    return extent;
}

// A table's spare rows lie between its columns, so they are copied too.
__device__ inline u64 copied_bytes(const Parameters& walk, u64 target) {
    if (walk.targets.original()[target] != NONE) return 0;
    u64* elements = walk.pointer_to(target).form == TABLE ? walk.targets.room() : walk.targets.len();
    return elements[target] * walk.type_of(target).size;
}

// The bytes that the children of `target` before `child` add to its heap.
__device__ inline u64 heap_before(const Targets& targets, u64 target, u64 child) {
    u64 first = targets.first_child()[target];
    return child == first ? 0 : targets.weight_before()[child - 1] + targets.weight()[child - 1] - targets.weight_before()[first];
}

__device__ inline u64 heap_bytes(const Targets& targets, u64 target) {
    return heap_before(targets, target, targets.end_child()[target]);
}

struct Weight {
    bool is_block;
    Sums<1> sums;
};

// Decides which targets of a level are blocks, once the level below has been weighed.
extern "C" __global__ void SCAN_BOUNDS weigh(Parameters walk) {
    const Targets& targets = walk.targets;
    auto make = [&](u64 target) {
        u64 own = extent_of(walk, target).reserved(), weight = own + heap_bytes(targets, target);
        bool is_block = own > 0 && (targets.is_block()[target] || weight >= walk.run_bytes);
        return Weight{is_block, {is_block ? 0 : weight}};
    };
    scan<1>(walk, walk.first_target, walk.end_target, make, [&](u64 target, const Weight& weight, const Sums<1>& before) {
        targets.is_block()[target] = weight.is_block;
        targets.weight()[target] = weight.sums.of[0];
        targets.weight_before()[target] = before.of[0];
    });
}

__device__ inline u64 later_chunks_of(u64 copied) { return copied ? (copied - 1) / CHUNK_BYTES : 0; }

enum Sum { BLOCK_BYTES, HEAP_BYTES, SCRATCH_BYTES, RUNS, LATER_CHUNKS };

struct TargetBytes {
    u64 copied;
    Sums<5> sums;
};

// Places each block, and its heap, from the start of its part of the image. It also numbers runs and chunks.
extern "C" __global__ void SCAN_BOUNDS place_blocks(Parameters walk) {
    const Targets& targets = walk.targets;
    auto part_of = [&](u64 target) { return is_device_only(walk.pointer_to(target)) ? SCRATCH_BYTES : BLOCK_BYTES; };
    auto make = [&](u64 target) {
        u64 copied = copied_bytes(walk, target), later_chunks = later_chunks_of(copied);
        if (!targets.is_block()[target]) return TargetBytes{copied, {0, 0, 0, 0, later_chunks}};
        const Node& type = walk.type_of(target);
        u64 own = extent_of(walk, target).reserved(), heap = heap_bytes(targets, target);
        u64 runs = type.flags & HAS_POINTERS ? (targets.len()[target] * type.size + heap + walk.run_bytes - 1) / walk.run_bytes : 0;
        bool is_scratch = part_of(target) == SCRATCH_BYTES;
        return TargetBytes{copied, {is_scratch ? 0 : own, heap, is_scratch ? own : 0, runs, later_chunks}};
    };
    scan<5>(walk, 0, walk.end_target, make, [&](u64 target, const TargetBytes& bytes, const Sums<5>& before) {
        targets.copied()[target] = bytes.copied;
        targets.first_run()[target] = before.of[RUNS];
        targets.first_chunk()[target] = before.of[LATER_CHUNKS];
        if (!targets.is_block()[target]) return;
        targets.position()[target] = part_of(target) == SCRATCH_BYTES ? before.of[SCRATCH_BYTES] : before.of[BLOCK_BYTES];
        targets.heap()[target] = before.of[HEAP_BYTES];
    });
}

// Gives a level its final positions, once the level above has them.
extern "C" __global__ void place(Parameters walk) {
    const Targets& targets = walk.targets;
    for (u64 target = walk.first_target + thread_number(); target < walk.end_target; target += thread_count()) {
        Extent extent = extent_of(walk, target);
        u64 start, parent = targets.parent()[target];
        if (targets.is_block()[target]) {
            start = targets.position()[target] + (is_device_only(walk.pointer_to(target)) ? walk.scratch_at : 0);
            targets.heap()[target] += walk.heaps_at;
        } else {
            start = targets.heap()[parent] + heap_before(targets, parent, target);
            targets.heap()[target] = start + extent.reserved();
        }
        targets.position()[target] = extent.bytes ? round_up(start, extent.align) : NOWHERE;
    }
}

// Cuts the blocks that hold pointers into the runs that a read fetches.
extern "C" __global__ void cut(Parameters walk) {
    const Targets& targets = walk.targets;
    for (u64 run = thread_number(); run < walk.run_count; run += thread_count()) {
        u64 block = partition_point(0, walk.end_target, [&](u64 target) { return targets.first_run()[target] > run; }) - 1;
        u64 size = walk.type_of(block).size, heap = targets.heap()[block];
        auto heap_before_row = [&](u64 row) {
            auto is_past = [&](u64 child) { return targets.parent_row()[child] >= row; };
            return heap_before(targets, block, partition_point(targets.first_child()[block], targets.end_child()[block], is_past));
        };
        // The first row that has so many runs' bytes before it, with their heap. It is after the row of the child that
        // reaches them, or among the childless rows before that one.
        auto first_row = [&](u64 run) {
            u64 bytes = (run - targets.first_run()[block]) * walk.run_bytes, end_child = targets.end_child()[block];
            auto reaches = [&](u64 child) { return (targets.parent_row()[child] + 1ull) * size + heap_before(targets, block, child + 1) >= bytes; };
            u64 child = partition_point(targets.first_child()[block], end_child, reaches);
            u64 latest = child < end_child ? targets.parent_row()[child] + 1ull : targets.len()[block];
            return lesser(latest, (bytes - heap_before(targets, block, child) + size - 1) / size);
        };
        u64 first = first_row(run), end = first_row(run + 1);
        ((Run*)walk.output)[run] = {targets.position()[block] + first * size, end - first, size,
                                    heap + heap_before_row(first), heap + heap_before_row(end)};
    }
}

// Whether the byte at `index` is where it may be in UTF-8.
__device__ inline bool is_utf8_at(const u8* text, u64 len, u64 index) {
    auto continues = [](u8 byte) { return (byte & 0xc0) == 0x80; };
    auto width = [](u8 first) -> u64 { return first < 0xc2 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : first < 0xf5 ? 4 : 0; };
    u8 byte = text[index];
    if (byte < 0x80) return true;
    if (continues(byte)) {
        for (u64 back = 1; back <= lesser(index, 3); back++) {
            if (!continues(text[index - back])) return width(text[index - back]) > back;
        }
        return false;
    }
    if (!width(byte) || index + width(byte) > len) return false;
    for (u64 ahead = 1; ahead < width(byte); ahead++) {
        if (!continues(text[index + ahead])) return false;
    }
    // These are spelt too long, surrogates, or past the last character.
    u8 second = text[index + 1];
    return !(byte == 0xe0 ? second < 0xa0 : byte == 0xed ? second > 0x9f : byte == 0xf0 ? second < 0x90 : byte == 0xf4 && second > 0x8f);
}

// Copies every target. The first chunks come first, since they need no search.
extern "C" __global__ void copy(Parameters walk) {
    const Targets& targets = walk.targets;
    u32 shift = walk.log_chunk_threads, threads = 1 << shift, lane = threadIdx.x & (threads - 1);
    for (u64 chunk = thread_number() >> shift; chunk < walk.chunk_count; chunk += thread_count() >> shift) {
        u64 target = chunk, start = 0;
        if (chunk >= walk.end_target) {
            u64 later = chunk - walk.end_target;
            target = partition_point(0, walk.end_target, [&](u64 target) { return targets.first_chunk()[target] > later; }) - 1;
            start = (later - targets.first_chunk()[target] + 1) * CHUNK_BYTES;
        }
        u64 bytes = targets.copied()[target], end = lesser(start + CHUNK_BYTES, bytes);
        const u8* __restrict__ from = targets.source()[target];
        u8* __restrict__ to = (u8*)((u64)walk.copy + targets.position()[target]);
        u64 words_end = ((u64)from | (u64)to) % WORD ? start : end / WORD * WORD;
#pragma unroll 4
        for (u64 at = start + lane * WORD; at < words_end; at += threads * WORD) *(u64*)(to + at) = *(const u64*)(from + at);
        for (u64 at = words_end + lane; at < end; at += threads) to[at] = from[at];
        if (!walk.checks_values || walk.pointer_to(target).form != TEXT) continue;
        for (u64 at = start + lane; at < end; at += threads) {
            if (!is_utf8_at(from, bytes, at)) walk.fail();
        }
    }
}

// Points the copy's pointers at the copy's targets.
extern "C" __global__ void relink(Parameters walk) {
    const Targets& targets = walk.targets;
    for (u64 target = 1 + thread_number(); target < walk.end_target; target += thread_count()) {
        u64 original = targets.original()[target] == NONE ? target : targets.original()[target];
        u64* words = (u64*)(walk.copy + targets.position()[targets.parent()[target]] + targets.pointer_offset()[target]);
        u64 position = targets.position()[original];
        u32 form = walk.pointer_to(target).form;
        words[0] = form == RESIDENT ? (u64)targets.source()[target] : position == NOWHERE ? 0 : walk.copy_address + position;
        if (form == TABLE) words[2] = targets.room()[target];
    }
}
