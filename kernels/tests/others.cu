// Reads the types of tests/support/others.rs through the C++ that the documentation promises for them.

#define CHECK(...) \
    if (!(__VA_ARGS__)) return __LINE__

__device__ int first_wrong_line(const Others& v) {
    CHECK(v.label[1] == 'b' && v.label[3] == 0 && !v.no_label);
    CHECK((*v.mesh)[2] == 3 && v.weak == v.strong && *v.strong == 4 && v.locked[0] == 5 && v.atomic == 6 && v.wrapping == 7);
    CHECK(v.step.secs == 8 && v.step.nanos == 9 && v.heap[0]._0 == 10 && v.reversed.contains({3}));
    CHECK(v.results[0].Ok._0 == 11 && v.results[1].tag == Result_u16_Str::Tag::Err && v.results[1].Err._0[1] == 'o');
    CHECK(v.small[1] == 13 && v.bytes[0] == 14 && v.id.bytes[15] == 15 && v.floats.contains(v.floats[1]) && v.floats[1] != v.floats[1]);
    CHECK(v.pairs[0]._1 == -1 && v.indexed[0].key[0] == 'z' && *v.indexed.find("a") == 17 && v.indexed_set.entry(1) == &v.indexed_set[1]);
    CHECK(**v.slots.find(v.keys[1]) == 18 && !v.slots.contains(v.keys[0]));
    CHECK(v.pose.translation[2] == 19 && v.matrix(0, 1) == 20 && v.tensor(1) == 22);
    return 0;
}

__global__ void inspect(const Others* others, unsigned long long* wrong_line) { *wrong_line = first_wrong_line(*others); }

// Goes on in the room that a kernel in Rust has reserved.
__global__ void push_more(Others* others, unsigned long long* has_moved) {
    const unsigned* before = others->rows[0].data;
    others->arena.push(others->rows[0], 100);
    *has_moved = others->rows[0].data != before;
}
