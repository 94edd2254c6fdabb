// Finds a value's targets, a level at a time. A clone's pointers are rewritten on the way.
#pragma once
#include "scan.cuh"
#include "slots.cuh"

constexpr int MOST_PROBES = 128;
// What each target counts as against the limit on aliasing, beside its bytes; as in walk/mod.rs.
constexpr u64 BYTES_PER_TARGET = 24;
constexpr int ARENA_SHIFT = 20;

// Whether later kernels need to know the slot's target.
__device__ inline bool is_listed(const Parameters& walk, const Slot& slot) {
    if (!slot.pointer) return false;
    if (walk.purpose == WRITE) return true;
    if (walk.purpose == CLONE) return slot.len > 0 && walk.nodes[slot.pointer->first].slots > 0;
    return slot.words[0] != 0 || (walk.purpose != REPORT && slot.pointer->form == TEXT);
}

// Whether a listed target is to be taken once, however many pointers lead to it.
__device__ inline bool is_shared(const Parameters& walk, const Slot& slot) {
    if (walk.purpose == WRITE) return slot.len > 0;
    bool counts_once = walk.purpose == REPORT && !(slot.pointer->flags & HAS_ROWS);
    return slot.words[0] != 0 && (counts_once || slot.pointer->flags & SHARED);
}

// The entry for `address`, which is added if it is new. Null if there is no room.
__device__ inline Claim* find_claim(const Parameters& walk, u64 address) {
    for (u64 probe = 0; probe < MOST_PROBES; probe++) {
        Claim* claim = walk.claims + ((mix(address) + probe) & (walk.claim_count - 1));
        u64 held = *(volatile u64*)&claim->address;
        if (held == 0) held = atomicCAS(&claim->address, 0ull, address);
        if (held == 0 || held == address) return claim;
    }
    walk.fail(TABLE_FULL);
    return nullptr;
}

__device__ inline void add_target(const Parameters& walk, u64 target, const Slot& slot, u64 first_slot, u32 original) {
    const Targets& targets = walk.targets;
    targets.source()[target] = slot.source;
    targets.len()[target] = slot.len;
    targets.room()[target] = slot.room;
    targets.first_slot()[target] = first_slot;
    targets.pointer()[target] = slot.pointer - walk.nodes;
    targets.original()[target] = original;
    if (slot.pointer->row_formula != NONE) targets.row_len()[target] = slot.row_len;
    if (walk.purpose == CLONE || walk.purpose == REPORT) return;
    targets.parent()[target] = slot.parent;
    targets.parent_row()[target] = slot.row;
    targets.pointer_offset()[target] = target ? (const u8*)slot.words - targets.source()[slot.parent] : 0;
    targets.first_child()[target] = targets.end_child()[target] = 0;
    targets.is_block()[target] = target == 0 || is_device_only(*slot.pointer);
}

// Makes the root the first target. The schema's first node is a pointer to it.
extern "C" __global__ void begin(Parameters walk) {
    if (thread_number() > 0) return;
    add_target(walk, 0, Slot{0, 0, false, false, walk.nodes, nullptr, walk.root, walk.root_len, walk.root_len, 0}, 0, NONE);
    if (walk.purpose == REPORT) walk.targets.report_entry()[0] = walk.report_table[0];
}

// Gives each shared target to the first slot that leads to it.
extern "C" __global__ void claim(Parameters walk) {
    for (u64 number = walk.first_slot + thread_number(); number < walk.end_slot; number += thread_count()) {
        Slot slot = read_slot(walk, number);
        if (!is_listed(walk, slot) || !is_shared(walk, slot)) continue;
        if (Claim* claim = find_claim(walk, slot.words[0])) atomicMax(&claim->inverted_slot, ~number);
    }
}

struct Finding {
    Slot slot;
    Claim* claim;
    bool is_repeat;
    // Targets, their slots, and their bytes against the limit on aliasing.
    Sums<3> sums;
};

__device__ inline Finding examine(const Parameters& walk, u64 number) {
    Finding found{read_slot(walk, number)};
    const Slot& slot = found.slot;
    if (!is_listed(walk, slot)) return found;
    if (is_shared(walk, slot)) found.claim = find_claim(walk, slot.words[0]);
    found.is_repeat = found.claim && ~found.claim->inverted_slot != number;
    found.sums = {1, 0, BYTES_PER_TARGET};
    if (found.is_repeat) {
        // Every cycle leads back to an earlier level. Whether this pointer is part of one is for the host to say.
        bool leads_back = ~found.claim->inverted_slot < walk.first_slot;
        if (leads_back && walk.purpose == COMPACT && slot.pointer->flags & RECURSIVE) walk.fail();
        return found;
    }
    const Node& type = walk.nodes[slot.pointer->first];
    found.sums.of[1] = slot.len * type.slots;
    bool is_copied = walk.purpose == COMPACT || walk.purpose == READ;
    int shift = slot.pointer->form == ARENA && walk.is_from_portable ? ARENA_SHIFT : 0;
    found.sums.of[2] += is_copied ? slot.room * type.size >> shift : type.slots ? slot.len * type.size : 0;
    return found;
}

// Lists the targets that this level points to, as the next level.
extern "C" __global__ void SCAN_BOUNDS list(Parameters walk) {
    const Targets& targets = walk.targets;
    auto make = [&](u64 number) { return examine(walk, number); };
    // Slots with no targets, such as a tree's leaves have, matter only to the parents at either end, which may have others.
    // The parents between keep the empty range of children that `add_target` has given them.
    auto skip = [&](u64 first, u64 end, const Sums<3>& before) {
        if (walk.purpose == CLONE) return false;
        for (int side = 0; side < 2 && threadIdx.x == 0; side++) {
            u64 parent = parent_of(walk, side ? end - 1 : first), start = targets.first_slot()[parent];
            u32 target = walk.end_target + before.of[0];
            if (start >= first) targets.first_child()[parent] = target;
            if (start + targets.len()[parent] * walk.type_of(parent).slots <= end) targets.end_child()[parent] = target;
        }
        return true;
    };
    auto emit = [&](u64, const Finding& found, const Sums<3>& before) {
        const Slot& slot = found.slot;
        u64 target = walk.end_target + before.of[0];
        if (walk.purpose == CLONE) {
            // Written from the original alone, so a slot that is reached twice is right all the same.
            if (slot.source) {
                u64 address = (u64)slot.source;
                if (slot.pointer->form != RESIDENT) address = walk.copy_address + rest_of_segment(walk, address).position;
                *(u64*)(walk.copy + rest_of_segment(walk, (u64)slot.words).position) = address;
            }
        } else {
            if (slot.is_first) targets.first_child()[slot.parent] = target;
            if (slot.is_last) targets.end_child()[slot.parent] = target + found.sums.of[0];
        }
        // The host sees from the totals that there was no room, and starts again.
        if (!found.sums.of[0] || target >= targets.capacity) return;
        add_target(walk, target, slot, walk.end_slot + before.of[1], found.is_repeat ? found.claim - walk.claims : NONE);
        if (found.claim && !found.is_repeat) found.claim->target = target;
        if (walk.purpose == REPORT) {
            u32 entry = targets.report_entry()[slot.parent].table_offset + (u32)(slot.pointer - walk.nodes);
            targets.report_entry()[target] = walk.report_table[entry];
        }
    };
    scan<3>(walk, walk.first_slot, walk.end_slot, make, emit, skip);
}

// Leads each repeat to the target that it repeats. The table knows only addresses, so the rest is compared here.
extern "C" __global__ void join(Parameters walk) {
    const Targets& targets = walk.targets;
    for (u64 target = thread_number(); target < walk.end_target; target += thread_count()) {
        if (targets.original()[target] == NONE) continue;
        u64 original = targets.original()[target] = walk.claims[targets.original()[target]].target;
        const Node &ours = walk.pointer_to(target), &theirs = walk.pointer_to(original);
        bool is_same = ours.first == theirs.first && ours.form == theirs.form &&
                       targets.len()[target] == targets.len()[original] && targets.room()[target] == targets.room()[original];
        if (!is_same) walk.fail();
        if (walk.purpose == COMPACT || walk.purpose == READ) atomicOr(&targets.is_block()[original], 1u);
    }
}

// Adds every target to its row of the report. A thread sums its targets for as long as they have one row.
extern "C" __global__ void tally(Parameters walk) {
    Tally sum{};
    u32 row = 0;
    auto flush = [&] {
        if (!sum.arrays) return;
        Tally* total = (Tally*)walk.output + row;
        atomicAdd(&total->arrays, sum.arrays), atomicAdd(&total->elements, sum.elements), atomicAdd(&total->bytes, sum.bytes);
        sum = {};
    };
    for (u64 target = thread_number(); target < walk.end_target; target += thread_count()) {
        if (walk.targets.original()[target] != NONE) continue;
        if (walk.targets.report_entry()[target].row != row) flush();
        row = walk.targets.report_entry()[target].row;
        u64 size = walk.type_of(target).size, room = walk.targets.room()[target];
        u64 bytes = size && room > walk.image_bytes / size ? walk.image_bytes : room * size + (walk.pointer_to(target).form == TEXT);
        sum.arrays++, sum.elements += walk.targets.len()[target], sum.bytes += lesser(bytes, walk.image_bytes);
    }
    flush();
}
