// Reads every kind of field through the C++ that the documentation promises for it.

#define CHECK(...) \
    if (!(__VA_ARGS__)) return __LINE__

__device__ int first_wrong_line(const Zoo& v) {
    CHECK(v.signed_._0 == -1 && v.signed_._1 == -2 && v.signed_._2 == -3 && v.signed_._3 == -(4ll << 40));
    CHECK(v.signed_._4 == -5 && v.signed_._5.high == -6 && v.signed_._5.low == 7);
    CHECK(v.unsigned_._0 == 255 && v.unsigned_._1 == 65535 && v.unsigned_._2 == ~0u && v.unsigned_._3 == ~0ull);
    CHECK(v.unsigned_._4 == 1ull << 40 && v.unsigned_._5.high == 8 && v.unsigned_._5.low == 9);
    CHECK(v.others._0 == 1.5f && v.others._1 == 2.5 && v.others._2 && v.others._3 == 0x1f980);
    CHECK(v.grid[1][0] == 4 && v.vectors.size() == 2 && v.vectors[1][2] == 3 && v.boxed_slice[1] == 20);
    CHECK(v.strings[0].len == 0 && v.strings[0].data[0] == 0);
    CHECK(v.strings[1].size() == 4 && v.strings[1][2] == 0 && v.strings[1][3] == 'x' && v.strings[1][4] == 0);
    CHECK(v.boxed_str[2] == 'c');

    const Pair_u8_Slice_u8* boxed = v.boxed;
    CHECK(boxed->_0 == 1 && boxed->_1[0] == 2);
    CHECK(*v.present == 11 && v.absent == nullptr && v.optional.has_value && v.optional.value == 0.25);
    CHECK(v.nested.has_value && v.nested.value != nullptr && v.flag.has_value && v.units.size() == 5);
    CHECK(v.aligned._0[3] == 4 && (unsigned long long)&v.aligned % 16 == 0);

    CHECK(v.level == Level::Middle && int(Level::Middle) == -1 && sizeof(Level) == 1);
    CHECK(v.materials[0].tag == Material::Tag::Matte && v.materials[0].Matte._0[2] == 0.5f);
    CHECK(v.materials[1].tag == Material::Tag::Glass && v.materials[1].Glass.tint == 0.75);
    CHECK(v.materials[2].Textured._0[1] == 8 && v.materials[3].tag == Material::Tag::Mirror);
    CHECK(v.bvh.tag == Bvh::Tag::Split && v.bvh.Split.right->Leaf._0[2] == 5);

    const auto& records = v.columns.records;
    CHECK(records.size() == 3 && marshal::size(records) == 3 && records.id[2] == 2 && records.mass[1] == 0.5);
    CHECK(records.at.x[2] == 2 && records.trail[1].x[2] == 4 && records.trail[0].seen[2]);
    CHECK(records.tensor[2][1][1] == 6 && records.level[0] == Level::High);
    CHECK(&records.tensor[1][0][1] - &records.tensor[1][0][0] == 1);

    const float* counted = v.counted;
    CHECK(v.count == 2 && counted[1] == 7 && v.Atom.serial == 12);
    CHECK(v.type == 1 && v.class__ == 2 && v.class_ == 3 && v.gru00f6u00dfe == 4);
    return 0;
}

__global__ void inspect(const Zoo* zoo, int* wrong_line) {
    if (threadIdx.x == 0) *wrong_line = first_wrong_line(*zoo);
}
