// Reads and checks one slot: a place in an element where the schema may have a pointer, or a value to check.
// Slots are numbered through a whole level, so that threads share them evenly whatever the value's shape.
#pragma once
#include "walk.cuh"

// One thread searches this far for a terminator. The host takes longer arrays.
constexpr u64 MOST_SEARCHED_BYTES = 4096;
// The most values that a formula keeps at once; layout/formula.rs sees to it.
constexpr int FORMULA_DEPTH = 8;
// As in layout/extent.rs.
constexpr u64 MOST_ROOM_BYTES = 1ull << 44;

// A struct or array in an element. In a table, each of its scalars is in a column of `stride` rows.
struct Record {
    const u8* origin;
    u64 row, stride, offset;

    __device__ static Record plain(const u8* start) { return {start, 0, 1, 0}; }
    __device__ const u8* at(u64 part, u64 width) const { return origin + (offset + part) * stride + row * width; }
};

struct Slot {
    u64 parent, row;
    bool is_first, is_last;
    // The rest is set if the slot holds a valid pointer.
    const Node* pointer;
    const u64* words;
    const u8* source;
    u64 len, room, row_len;
};

__device__ inline u64 read_unsigned(const u8* at, u64 width) {
    return width == 1 ? *at : width == 2 ? *(const unsigned short*)at : width == 4 ? *(const u32*)at : *(const u64*)at;
}

// False if a value is negative or too large for its Rust type, when only Rust knows the result.
__device__ inline bool evaluate(const Operation* operation, const Record& record, u64& result) {
    u64 stack[FORMULA_DEPTH];
    int depth = 0;
    for (; operation->code != END; operation++) {
        u32 code = operation->code;
        u64 right = code >= CAST ? stack[--depth] : 0, left = code >= ADD ? stack[--depth] : 0;
        if ((code == MULTIPLY && right && left > operation->limit / right) || (code >= DIVIDE && !right)) return false;
        switch (code) {
            case FIELD: result = read_unsigned(record.at(operation->operand, operation->width), operation->width); break;
            case CONSTANT: result = operation->operand; break;
            case CAST: result = right; break;
            case ADD: result = left + right; break;
            case SUBTRACT: result = left - right; break;
            case MULTIPLY: result = left * right; break;
            case DIVIDE: result = left / right; break;
            default: result = left % right;
        }
        if (result > operation->limit) return false;
        stack[depth++] = result;
    }
    return true;
}

// The bytes from `address` to the end of its segment; none if it is outside the value.
__device__ inline Segment rest_of_segment(const Parameters& walk, u64 address) {
    u64 next = partition_point(1, walk.segment_count, [&](u64 number) { return walk.segments[number].address > address; });
    Segment segment = walk.segments[next - 1];
    u64 offset = address - segment.address;
    return offset < segment.bytes ? Segment{address, segment.bytes - offset, segment.memory + offset, segment.position + offset} : Segment{};
}

// Sets `len` to the number of elements before the first that is zero.
__device__ inline bool find_terminator(const Segment& rest, u64 width, u64& len) {
    u64 most = rest.address % width ? 0 : lesser(rest.bytes, MOST_SEARCHED_BYTES) / width;
    for (len = 0; len < most; len++) {
        if (read_unsigned(rest.memory + len * width, width) == 0) return true;
    }
    return false;
}

// Leaves the address that the pointer is to get in the slot's `source`. False if the value does not hold that resident.
__device__ inline bool read_resident(const Parameters& walk, const Node& pointer, const u64* words, Slot& slot) {
    if (walk.purpose == READ || walk.purpose == REPORT) return true;
    u64 address = words[0];
    if (walk.purpose != WRITE) {
        u64 number = partition_point(0, walk.resident_count, [&](u64 number) { return walk.residents[number].old_address >= address; });
        Resident* resident = walk.residents + number;
        if (number == walk.resident_count || resident->old_address != address || resident->type != pointer.tag) return false;
        resident->is_held = 1;
        address = resident->new_address;
    }
    slot.pointer = &pointer, slot.words = words, slot.source = (const u8*)address;
    return true;
}

// For the forms that can have more room than elements. `checked` is how many elements must lie in the value.
__device__ inline bool read_room(const Parameters& walk, const Node& pointer, const u64* words, u64& len, u64& room, u64& checked) {
    // Only a compacted copy depends on spare room being there.
    bool needs_room = walk.purpose == COMPACT;
    if (pointer.form == TABLE && len > 0) checked = room = words[2];
    if (pointer.form == BUFFER) {
        len = lesser(len, words[2]);
        room = walk.purpose == READ ? len : words[2];
        checked = needs_room ? room : len;
    }
    if (pointer.form == ARENA) {
        if (words[1] > MOST_ROOM_BYTES) return false;
        room = 1 + (words[1] + WORD - 1) / WORD;
        checked = needs_room && !walk.is_from_portable ? room : len;
    }
    return len <= room;
}

// `owner` is the struct that holds the pointer. False if the pointer is invalid.
__device__ inline bool read_pointer(const Parameters& walk, const Node& pointer, const u64* words, const Record& owner, Slot& slot) {
    u64 address = words[0], len = 1;
    if ((pointer.flags & NULLABLE && address == 0) || (pointer.form == SCRATCH && walk.purpose == READ)) return true;
    if (pointer.form == RESIDENT) return read_resident(walk, pointer, words, slot);
    const Node& type = walk.nodes[pointer.first];
    Segment rest = rest_of_segment(walk, address);
    switch (pointer.length) {
        case STORED: len = words[1]; break;
        case OF_ROW: len = walk.targets.row_len()[slot.parent]; break;
        case FORMULA: if (!evaluate(walk.operations + pointer.formula, owner, len)) return false; break;
        case UNTIL_NUL: if (!find_terminator(rest, 1, len)) return false; len++; break;
        case UNTIL_NULL: if (!find_terminator(rest, WORD, len)) return false;
    }
    if (len > 0 && pointer.row_formula != NONE && !evaluate(walk.operations + pointer.row_formula, owner, slot.row_len)) return false;

    u64 room = len + (pointer.length == UNTIL_NULL);
    u64 checked = room;
    if (pointer.form >= TABLE && !read_room(walk, pointer, words, len, room, checked)) return false;
    if (type.flags & HAS_POINTERS && len >= NONE) return false;
    if (checked > 0) {
        // A box needs no division, which is slow.
        bool fits = !type.size     ? rest.bytes > 0 && (pointer.form == TABLE ? len : checked) <= walk.empty_elements
                    : checked == 1 ? type.size <= rest.bytes
                                   : checked <= rest.bytes / type.size;
        if (!fits || address & (type.align - 1)) return false;
    }
    if (pointer.form == ARENA && (walk.purpose == COMPACT || walk.purpose == READ)) {
        // What was in it gets other places, so it starts empty. Only one that has overflowed keeps its counter.
        len = *(const u64*)rest.memory > (room - 1) * WORD;
        if (walk.purpose == READ || walk.is_to_portable) room = 1;
    }
    slot.pointer = &pointer, slot.words = words, slot.source = rest.memory, slot.len = len, slot.room = room;
    return true;
}

// Goes down from an element's `node` to its slot with this `number`. False if what is there is invalid.
__device__ inline bool descend(const Parameters& walk, const Node* node, Record record, u64 number, Slot& slot) {
    Record owner = record;
    while (number < node->slots) {
        const Node* child = walk.nodes + node->first;
        const u8* at = record.at(0, node->size);
        switch (node->kind) {
            case STRUCT:
                owner = record;
                for (; number >= child->slots; child++) number -= child->slots;
                break;
            case ARRAY:
                record.offset += number / child->slots * child->size;
                number %= child->slots;
                break;
            case OPTION:
                if (*at > 1 && walk.checks_values) return false;
                if (*at == 0) return true;
                record = Record::plain(at);
                break;
            case ENUM: {
                const Node* end = child + node->count;
                u64 tag = read_unsigned(at, node->tag);
                while (child < end && child->tag != tag) child++;
                if (child == end) return false;
                record = Record::plain(at);
                break;
            }
            case POINTER: return read_pointer(walk, *node, (const u64*)at, owner, slot);
            case BOOL: return *at <= 1;
            case CHAR: return *(const u32*)at < 0x110000 && *(const u32*)at >> 11 != 0xd800 >> 11;
            default: return *(const u64*)at == 0;
        }
        record.offset += child->offset;
        node = child;
    }
    return true;
}

// The target of this level that has the slot with this number.
__device__ inline u64 parent_of(const Parameters& walk, u64 number) {
    const u64* first_slot = walk.targets.first_slot();
    auto is_past = [&](u64 target) { return first_slot[target] > number; };
    // Most levels have targets of one size, and then this guess is right.
    double fraction = (number - walk.first_slot + 0.5) / (walk.end_slot - walk.first_slot);
    u64 guess = lesser(walk.first_target + (u64)(fraction * (walk.end_target - walk.first_target)), walk.end_target - 1);
    if (!is_past(guess) && (guess + 1 == walk.end_target || is_past(guess + 1))) return guess;
    return partition_point(walk.first_target, walk.end_target, is_past) - 1;
}

__device__ inline Slot read_slot(const Parameters& walk, u64 number) {
    Slot slot{};
    u64 parent = slot.parent = parent_of(walk, number);
    const Node& type = walk.type_of(parent);
    const u8* source = walk.targets.source()[parent];
    number -= walk.targets.first_slot()[parent];
    slot.row = number / type.slots;
    slot.is_first = number == 0;
    slot.is_last = number + 1 == walk.targets.len()[parent] * type.slots;
    Record element = walk.pointer_to(parent).form == TABLE ? Record{source, slot.row, walk.targets.room()[parent], 0}
                                                           : Record::plain(source + slot.row * type.size);
    if (!descend(walk, &type, element, number - slot.row * type.slots, slot)) walk.fail();
    return slot;
}
