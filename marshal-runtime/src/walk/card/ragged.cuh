// Flattens an array of arrays into offsets and values. The `root_len` rows' pointers start at `root`.
#pragma once
#include "scan.cuh"
#include "slots.cuh"

__device__ inline const u64* row_words(const Parameters& walk, u64 row) { return (const u64*)(walk.root + row * walk.rows.pitch); }

struct Row {
    Sums<1> sums;
};

// Checks each row, and writes how many elements come before it to `output`.
extern "C" __global__ void SCAN_BOUNDS measure_rows(Parameters walk) {
    auto make = [&](u64 row) {
        const u64* words = row_words(walk, row);
        u64 len = words[1];
        bool fits = words[0] % walk.rows.element_align == 0 && len <= rest_of_segment(walk, words[0]).bytes / walk.rows.element_size;
        if (len > 0 && (!fits || (walk.rows.has_capacity && len > words[2]))) walk.fail();
        return Row{{len}};
    };
    scan<1>(walk, 0, walk.root_len, make, [&](u64 row, const Row&, const Sums<1>& before) {
        ((u64*)walk.output)[row] = before.of[0];
    });
}

// A thread for each `Unit` of the values, so that rows of very different lengths keep all threads busy.
template <class Unit> __device__ void gather_units(const Parameters& walk) {
    const u64* starts = (const u64*)walk.output;
    u64 units = walk.rows.element_size / sizeof(Unit);
    for (u64 unit = thread_number(); unit < walk.rows.elements * units; unit += thread_count()) {
        u64 row = partition_point(1, walk.root_len, [&](u64 next) { return starts[next] * units > unit; }) - 1;
        ((Unit*)walk.copy)[unit] = ((const Unit*)row_words(walk, row)[0])[unit - starts[row] * units];
    }
}

// Writes the offsets, and the values to `copy`.
extern "C" __global__ void gather_rows(Parameters walk) {
    for (u64 row = thread_number(); row <= walk.root_len; row += thread_count()) {
        u64 start = row < walk.root_len ? ((const u64*)walk.output)[row] : walk.rows.elements;
        if (walk.rows.offset_width == 4) ((u32*)walk.rows.offsets)[row] = start; else ((u64*)walk.rows.offsets)[row] = start;
    }
    if (walk.rows.element_align >= 8) gather_units<u64>(walk);
    else if (walk.rows.element_align == 4) gather_units<u32>(walk);
    else gather_units<u8>(walk);
}
