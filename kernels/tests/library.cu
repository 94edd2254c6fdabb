// Checks every field of tests/support/library.rs, and changes some.

#define CHECK(...) if (!(__VA_ARGS__)) { *failed_line = __LINE__; return; }

__global__ void inspect(Library* library, int* failed_line) {
    Library& v = *library;
    CHECK(v.shared[0] == v.shared[1] && (*v.shared[0])[1] == 2);
    CHECK(v.shared_slice.has_value && v.shared_slice.value[1] == 4);
    CHECK(v.shared_str._0.data == v.shared_str._1.data && v.shared_str._0.data[4] == 0);
    CHECK(v.cows._0[2] == 'w' && v.cows._1[0] == 5 && *v.cows._2 == 6);
    CHECK(v.deque.size() == 3 && v.deque[0] == 1 && v.deque[2] == 3);
    CHECK(v.non_zero._0 == 7 && v.non_zero._1.value == -8);
    CHECK(v.ranges._0.end == 2 && v.ranges._1.start == -3 && v.ranges._1.end == 4);
    CHECK(v.ranges._2.start == 5 && v.ranges._3.end == 6 && v.ranges._4.end == 7);

    for (int key = -103; key < 103; key++) CHECK(v.by_number.contains(key) == (key % 2 == 0 && key >= -100 && key < 100));
    CHECK((*v.by_number.find(-14))[1] == '7' && v.by_number[0].key == -100 && !v.by_number.find(1));
    for (auto& entry : v.by_name) CHECK(v.by_name.find(entry.key) == &entry.value && entry.value[0] == entry.key.len);
    CHECK((*v.by_name.find("ab"))[0] == 2 && v.by_name.contains("") && !v.by_name.find("aa") && v.by_name[4].key.len == 2);
    CHECK(v.by_wide.contains(marshal::I128{~0ull, -1}) && v.by_wide.contains(marshal::I128{0, 64}));
    CHECK(v.sets._0.contains(~0ull) && !v.sets._0.contains(2) && v.sets._1.contains("x"));

    CHECK(v.halves._0 == 1.5f && v.halves._1 == -2.5f && v.halves._2 == 1ull << 40 && v.halves._3 == -1);
    CHECK(v.complex._1.im == 2 && v.complex._2.re == 3 && alignof(decltype(v.complex._1)) == 8);
    const float2 two = v.vectors._1;
    const float3 three = v.vectors._2;
    const float4 four = v.vectors._4, rotation = v.vectors._5;
    CHECK(two.y == 2 && three.z == 5 && v.vectors._3.z == 8 && four.w == 12 && rotation.w == 1);
    CHECK(v.vectors._6.y == -1 && v.vectors._7.w == 1 && v.vectors._8.z == 3);
    CHECK(v.matrices._0[1].x == 3 && v.matrices._1[2].z == 3 && v.matrices._2[3].y == 5);
    CHECK(v.matrices._3[2].y == 8 && v.matrices._4[3].z == 11 && v.positions.y[1] == 2);
    CHECK(v.grid.shape[1] == 3 && v.grid.strides[0] == 3 && v.grid(1, 2) == 6 && v.grid.size() == 6);

    CHECK(v.hits.size() == 1 && v.hits.push(10) && v.scratch.size() == 5 && v.scratch[4] == 0);
    CHECK(v.elsewhere == (Library*)0x1000 && v.step == 0.25);

    (*v.shared[0])[0] = 11;
    *v.cows._2 = 12;
    (*v.by_name.find("b"))[0] = 13;
    v.halves._0 = v.halves._0 * 2;
    v.vectors._4 = make_float4(0, 0, 0, 1);
    v.matrices._4[3].x = 14;
    v.grid(0, 1) = 15;
    v.step = 2;
    *failed_line = 0;
}
