// Copies into a value that stays where it is: a new field over an old one of the same shape, and lists of ranges.
#pragma once
#include "repack.cuh"

struct Chunks {
    u64 copied;
    Sums<1> sums;
};

// Fails unless each of the draft's targets is like its twin in the value. The draft's pointers become the twin's,
// and each target's position the twin's address, so that `copy` can do the rest.
extern "C" __global__ void SCAN_BOUNDS pair(Parameters walk) {
    const Targets &ours = walk.targets, &twin = walk.twin;
    auto make = [&](u64 target) {
        u64 copied = copied_bytes(walk, target);
        return Chunks{copied, {later_chunks_of(copied)}};
    };
    scan<1>(walk, 0, walk.end_target, make, [&](u64 target, const Chunks& chunks, const Sums<1>& before) {
        ours.copied()[target] = chunks.copied;
        ours.first_chunk()[target] = before.of[0];
        ours.position()[target] = (u64)twin.source()[target];
        u32 form = walk.pointer_to(target).form, parent = ours.parent()[target];
        u64 offset = ours.pointer_offset()[target];
        bool is_alike = ours.pointer()[target] == twin.pointer()[target] && parent == twin.parent()[target] &&
                        offset == twin.pointer_offset()[target] && ours.len()[target] == twin.len()[target] &&
                        ours.original()[target] == twin.original()[target] &&
                        (form != TABLE || ours.room()[target] == twin.room()[target]) &&
                        (form != RESIDENT || ours.source()[target] == twin.source()[target]);
        if (!is_alike) walk.fail();
        if (!is_alike || target == 0) return;
        u64* words = (u64*)(ours.source()[parent] + offset);
        const u64* held = (const u64*)(twin.source()[parent] + offset);
        for (int word = 0; word < (form == TABLE || form == BUFFER ? 3 : 1); word++) words[word] = held[word];
    });
}

struct Range {
    u8* to;
    const u8* from;
    u64 bytes;
};

// Makes the `chunk_count` copies that `output` lists, with a warp for each.
extern "C" __global__ void copy_ranges(Parameters walk) {
    u32 lane = threadIdx.x % 32;
    for (u64 number = thread_number() / 32; number < walk.chunk_count; number += thread_count() / 32) {
        Range range = ((const Range*)walk.output)[number];
        u64 words_end = ((u64)range.from | (u64)range.to) % WORD ? 0 : range.bytes / WORD * WORD;
        for (u64 at = lane * WORD; at < words_end; at += 32 * WORD) *(u64*)(range.to + at) = *(const u64*)(range.from + at);
        for (u64 at = words_end + lane; at < range.bytes; at += 32) range.to[at] = range.from[at];
    }
}
