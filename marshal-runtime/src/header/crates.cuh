// The types of nalgebra, indexmap, slotmap and uuid, Duration, Reverse and Tensor.

#ifndef MARSHAL_CRATES_CUH
#define MARSHAL_CRATES_CUH

namespace marshal {

struct Duration {
    unsigned long long secs;
    // Less than a second.
    unsigned nanos;

    MARSHAL_FN double seconds() const { return double(secs) + nanos * 1e-9; }
};

struct Uuid {
    unsigned char bytes[16];
};

template <class T_> struct Reverse { T_ _0; };

// As OrderedFloat has it: NaN is equal to itself and greater than any number.
template <class Float>
MARSHAL_FN int float_order(Float a, Float b) { return a != a || b != b ? (a != a) - (b != b) : a < b ? -1 : b < a; }
template <> MARSHAL_FN inline int order(const float& a, const float& b) { return float_order(a, b); }
template <> MARSHAL_FN inline int order(const double& a, const double& b) { return float_order(a, b); }

MARSHAL_FN inline int order(const Duration& a, const Duration& b) {
    return a.secs != b.secs ? order(a.secs, b.secs) : order(a.nanos, b.nanos);
}

MARSHAL_FN inline int order(const Uuid& a, const Uuid& b) {
    for (int i = 0; i < 16; i++)
        if (a.bytes[i] != b.bytes[i]) return order(a.bytes[i], b.bytes[i]);
    return 0;
}

MARSHAL_FN inline bool operator==(const Uuid& a, const Uuid& b) { return order(a, b) == 0; }
MARSHAL_FN inline bool operator!=(const Uuid& a, const Uuid& b) { return order(a, b) != 0; }

template <class T_>
MARSHAL_FN int order(const Reverse<T_>& a, const Reverse<T_>& b) { return order(b._0, a._0); }

// A nalgebra matrix, vector, point or quaternion of fixed size. [] counts down each column in turn.
template <class T_, Size R_, Size C_>
struct SMatrix {
    T_ columns[C_][R_];

    MARSHAL_FN constexpr Size size() const { return R_ * C_; }
    MARSHAL_FN T_& operator()(Size row, Size column) { return columns[checked(column, C_)][checked(row, R_)]; }
    MARSHAL_FN const T_& operator()(Size row, Size column) const { return columns[checked(column, C_)][checked(row, R_)]; }
    MARSHAL_FN T_& operator[](Size index) { return (*this)(index % R_, index / R_); }
    MARSHAL_FN const T_& operator[](Size index) const { return (*this)(index % R_, index / R_); }
};

// Another library's array. Strides count elements, and can leave gaps or be negative.
template <class T_, Size N_ = 1>
struct Tensor {
    T_* data;
    Size shape[N_];
    long long strides[N_];
    // What keeps the memory alive.
    unsigned char* owner;

    template <class... Index>
    MARSHAL_FN T_& operator()(Index... index) const {
        static_assert(sizeof...(Index) == N_, "a Tensor takes one index for each axis");
        long long axis = 0, offset = 0;
        ((offset += (long long)checked(index, shape[axis]) * strides[axis], axis++), ...);
        return data[offset];
    }
    MARSHAL_FN Size size() const {
        Size size = 1;
        for (Size len : shape) size *= len;
        return size;
    }
};

template <class Rotation, class Translation>
struct Isometry {
    Rotation rotation;
    Translation translation;
};

// What IndexMap and IndexSet share. A kernel that changes or moves keys must keep `by_key` right for `find` to work.
template <class K_, class T_>
struct Indexed {
    Slice<T_> entries;
    // The indices of the entries, in the order of their keys.
    Slice<Size> by_key;

    MARSHAL_FN Size size() const { return entries.len; }
    MARSHAL_FN bool empty() const { return entries.len == 0; }
    MARSHAL_FN T_& operator[](Size index) const { return entries[index]; }
    MARSHAL_FN T_* begin() const { return entries.begin(); }
    MARSHAL_FN T_* end() const { return entries.end(); }

    // The key's entry, or null.
    MARSHAL_FN T_* entry(const K_& key) const {
        for (Size first = 0, last = by_key.len; first < last;) {
            const Size middle = first + (last - first) / 2, index = by_key.data[middle];
            if (index >= entries.len) break;
            const int side = order(key, key_of(entries.data[index]));
            if (side == 0) return entries.data + index;
            if (side > 0) first = middle + 1; else last = middle;
        }
        return nullptr;
    }
    MARSHAL_FOR_NUMBERS MARSHAL_FN T_* entry(const Number& key) const {
        return is_a_key<K_>(+key) || is_a_byte(key) ? entry(K_(+key)) : nullptr;
    }
    template <class Char> MARSHAL_FN T_* entry(Char* key) const { return entry(str(key)); }

    template <class Key> MARSHAL_FN bool contains(const Key& key) const { return entry(key); }

private:
    // As in `search_number`.
    template <class Number> MARSHAL_FN static bool is_a_byte(const Number&) { return false; }
    MARSHAL_FN static bool is_a_byte(const char&) { return sizeof(K_) == 1; }
};

template <class K_, class V_>
struct IndexMap : Indexed<K_, Entry<K_, V_>> {
    // The key's value, or null.
    template <class Key = K_> MARSHAL_FN V_* find(const Key& key) const {
        Entry<K_, V_>* found = this->entry(key);
        return found ? &found->value : nullptr;
    }
};

template <class K_> struct IndexSet : Indexed<K_, K_> {};

struct SlotKey {
    unsigned index, version;
};

MARSHAL_FN inline int order(const SlotKey& a, const SlotKey& b) {
    return a.index != b.index ? order(a.index, b.index) : order(a.version, b.version);
}

MARSHAL_FN inline bool operator==(const SlotKey& a, const SlotKey& b) { return order(a, b) == 0; }
MARSHAL_FN inline bool operator!=(const SlotKey& a, const SlotKey& b) { return order(a, b) != 0; }

template <class V_>
struct Slot {
    unsigned version;
    Option<V_> value;
};

// SlotMap, DenseSlotMap and SecondaryMap. A key is a SlotKey, or a struct around one as new_key_type! makes.
template <class V_>
struct SlotMap {
    Slice<Slot<V_>> slots;

    MARSHAL_FN bool contains(SlotKey key) const {
        return key.index < slots.len && slots.data[key.index].value.has_value && slots.data[key.index].version == key.version;
    }
    // The key's value, or null.
    MARSHAL_FN V_* find(SlotKey key) const { return contains(key) ? &slots.data[key.index].value.value : nullptr; }
    // Whether the key was there.
    MARSHAL_FN bool remove(SlotKey key) const {
        const bool was_there = contains(key);
        if (was_there) slots.data[key.index].value.has_value = false;
        return was_there;
    }

    template <class Key> MARSHAL_FN bool contains(const Key& key) const { return contains(key._0); }
    template <class Key> MARSHAL_FN V_* find(const Key& key) const { return find(key._0); }
    template <class Key> MARSHAL_FN bool remove(const Key& key) const { return remove(key._0); }
};

}  // namespace marshal

#endif
