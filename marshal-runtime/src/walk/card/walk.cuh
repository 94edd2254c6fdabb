// What the card's kernels share. card/abi.rs and layout/schema.rs have the same structs and numbers in Rust.
#pragma once

typedef unsigned char u8;
typedef unsigned int u32;
typedef unsigned long long u64;

enum Kind : u32 { DATA, STRUCT, ARRAY, OPTION, ENUM, POINTER, BOOL, CHAR, ADDRESS };
enum Form : u32 { PLAIN, TEXT, TABLE, BUFFER, SCRATCH, ARENA, RESIDENT };
enum Length : u32 { ONE, STORED, FORMULA, OF_ROW, UNTIL_NUL, UNTIL_NULL };
enum Flag : u32 { HAS_POINTERS = 1, NULLABLE = 2, SHARED = 4, RECURSIVE = 8, HAS_ROWS = 16 };
enum Code : u32 { END, FIELD, CONSTANT, CAST, ADD, SUBTRACT, MULTIPLY, DIVIDE, REMAINDER };
enum Purpose : u64 { CLONE, REPORT, COMPACT, READ, WRITE };
enum Failure : u64 { NEEDS_HOST = 1, TABLE_FULL = 2 };

constexpr u32 NONE = ~0u;
constexpr u64 WORD = 8;

struct Node {
    u64 size, align, slots, offset, tag;
    u32 kind, flags, first, count, form, length, formula, row_formula;
};

struct Operation {
    u32 code, width;
    u64 operand, limit;
};

// Pointers name these bytes by `address`. They differ from `memory` in a portable value.
struct Segment {
    u64 address, bytes;
    const u8* memory;
    u64 position;
};

// The address that a pointer to a resident has, and the one that it is to get.
struct Resident {
    u64 old_address, new_address, type, is_held;
};

// An entry of the hash table that finds a shared target's first holder.
struct Claim {
    u64 address;
    // Inverted, so that the first slot is the largest and an empty table is all zeros.
    u64 inverted_slot;
    u64 target;
};

constexpr int MOST_SUMS = 5;

struct Status {
    u64 failures;
    u64 sums[MOST_SUMS];
};

struct Run {
    u64 start, rows, row_size, heap_start, heap_end;
};

struct Tally {
    u64 arrays, elements, bytes;
};

// Where a report counts a pointer's target, and where that target's own pointers start in this table.
struct ReportEntry {
    u32 row, table_offset;
};

// The targets that have been found, level after level. Each member is an array of its own, since
// most kernels need only a few.
struct Targets {
    u8* memory;
    u64 capacity;

    template <class T> __device__ T* wide(int column) const { return (T*)memory + column * capacity; }
    __device__ u32* narrow(int column) const { return (u32*)wide<u64>(9) + column * capacity; }

    __device__ const u8** source() const { return wide<const u8*>(0); }
    __device__ u64* len() const { return wide<u64>(1); }
    // The elements that it takes the room of.
    __device__ u64* room() const { return wide<u64>(2); }
    // The length of each of its elements, if those are the rows of a `T**`.
    __device__ u64* row_len() const { return wide<u64>(3); }
    __device__ u64* first_slot() const { return wide<u64>(4); }
    // Where the pointer to it is in its parent's bytes.
    __device__ u64* pointer_offset() const { return wide<u64>(5); }
    // The sum of `weight` over the earlier targets of its level.
    __device__ u64* weight_before() const { return wide<u64>(6); }
    // Where it starts in the copy, and where its children do.
    __device__ u64* position() const { return wide<u64>(7); }
    __device__ u64* heap() const { return wide<u64>(8); }

    // The schema's node for the pointer to it.
    __device__ u32* pointer() const { return narrow(0); }
    __device__ u32* parent() const { return narrow(1); }
    __device__ u32* parent_row() const { return narrow(2); }
    __device__ u32* first_child() const { return narrow(3); }
    __device__ u32* end_child() const { return narrow(4); }
    // NONE unless it repeats a shared target. Then its entry in the hash table, and after `join` that target.
    __device__ u32* original() const { return narrow(5); }
    __device__ u32* is_block() const { return narrow(6); }
    // What it and its descendants add to its parent's heap.
    __device__ u32* weight() const { return narrow(7); }
    __device__ u32* first_run() const { return narrow(8); }
    __device__ u32* first_chunk() const { return narrow(9); }
    // The bytes to copy, once the trace has no more use for `first_slot`.
    __device__ u64* copied() const { return wide<u64>(4); }
    // A report places nothing, so it can have this array.
    __device__ ReportEntry* report_entry() const { return wide<ReportEntry>(7); }
};

// The arrays that are being flattened: how far apart their pointers are, and what those lead to.
struct Rows {
    u64 pitch, element_size, element_align, has_capacity;
    // How many elements all have, and where their offsets go.
    u64 elements, offset_width;
    void* offsets;
};

// Every kernel's one parameter.
struct Parameters {
    const Node* nodes;
    const Operation* operations;
    const Segment* segments;
    u64 segment_count;
    const u8* root;
    u64 root_len, image_bytes, empty_elements;
    u64 purpose, checks_values;
    // Whether arenas are only their counters, in the image and in the copy.
    u64 is_from_portable, is_to_portable;
    Resident* residents;
    u64 resident_count;

    Targets targets;
    // For a write, those of the value that is written to.
    Targets twin;
    Claim* claims;
    u64 claim_count;
    const ReportEntry* report_table;
    Status* status;
    u64* block_sums;

    // What this launch works on.
    u64 first_target, end_target, first_slot, end_slot;
    u64 is_first_pass;

    // The copy's memory, and the address by which its pointers name that.
    u8* copy;
    u64 copy_address;
    u64 run_bytes, heaps_at, scratch_at, run_count, chunk_count, log_chunk_threads;
    void* output;
    Rows rows;

    __device__ const Node& pointer_to(u64 target) const { return nodes[targets.pointer()[target]]; }
    __device__ const Node& type_of(u64 target) const { return nodes[pointer_to(target).first]; }
    __device__ void fail(Failure failure = NEEDS_HOST) const { atomicOr(&status->failures, (u64)failure); }
};

__device__ inline u64 thread_number() { return (u64)blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline u64 thread_count() { return (u64)gridDim.x * blockDim.x; }
__device__ inline u64 lesser(u64 a, u64 b) { return a < b ? a : b; }
__device__ inline u64 round_up(u64 value, u64 align) { return (value + align - 1) & ~(align - 1); }

__device__ inline bool is_device_only(const Node& pointer) { return pointer.form == SCRATCH || pointer.form == ARENA; }

// The finaliser of SplitMix64.
__device__ inline u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9ull;
    x = (x ^ x >> 27) * 0x94d049bb133111ebull;
    return x ^ x >> 31;
}

// The first number from `low` on that `is_past`, or `high`.
template <class F> __device__ u64 partition_point(u64 low, u64 high, F is_past) {
    while (low < high) {
        u64 middle = low + (high - low) / 2;
        if (is_past(middle)) high = middle; else low = middle + 1;
    }
    return low;
}

// The bytes that a target takes in a copy, as layout/extent.rs has them. None if its pointer becomes null.
struct Extent {
    u64 bytes, align;

    __device__ Extent(const Node& pointer, const Node& type, u64 room) {
        // A null row would end an `until_null` table, so an empty one keeps an address.
        bool has_address = room > 0 || pointer.form == TEXT || pointer.flags & NULLABLE || pointer.length == OF_ROW;
        bytes = room * type.size + (pointer.form == TEXT);
        bytes += has_address && bytes == 0 && pointer.form != RESIDENT;
        align = bytes >= 4096 ? 256 : WORD;
        if (type.align > align) align = type.align;
    }

    __device__ u64 reserved() const { return bytes ? round_up(bytes, WORD) + align - WORD : 0; }
};
