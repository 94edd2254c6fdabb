// The containers that marshal's generated types are made of. It needs no include, so it compiles
// under NVRTC as it does under nvcc and any C++17 compiler. Template parameters end in `_` because
// programs often have macros such as N and T.

#ifndef MARSHAL_CUH
#define MARSHAL_CUH

#ifdef __CUDACC__
#define MARSHAL_FN __host__ __device__
#else
#define MARSHAL_FN
#endif

#ifdef __CUDACC_RTC__
#define MARSHAL_OFFSET(member, ...) __INTADDR__(&((__VA_ARGS__*)0)->member)
#else
#define MARSHAL_OFFSET(member, ...) __builtin_offsetof(__VA_ARGS__, member)
#endif

#if defined(MARSHAL_CHECK_BOUNDS) && !defined(__CUDACC_RTC__)
#include <stdio.h>
#endif

namespace marshal {

using Size = unsigned long long;

// A module has an instance of this for each type in its header, by which marshal knows a stale one.
#ifdef __CUDACC__
template <Size Hash> __device__ char fingerprint;
#define MARSHAL_FINGERPRINT(hash) template __device__ char marshal::fingerprint<hash>;
#else
#define MARSHAL_FINGERPRINT(hash)
#endif

// With MARSHAL_CHECK_BOUNDS defined, an index that is out of range is printed and ends the kernel.
MARSHAL_FN inline Size checked(Size index, [[maybe_unused]] Size len) {
#ifdef MARSHAL_CHECK_BOUNDS
    if (index >= len) {
        printf("marshal: index %llu is out of range for a length of %llu\n", index, len);
#if defined(__CUDA_ARCH__) || defined(MARSHAL_HOST_DEVICE)
        __trap();
#else
        fflush(stdout);
        __builtin_trap();
#endif
    }
#endif
    return index;
}

// Vec<T> and every other array whose length is known at run time.
// `data` is null if it was empty when uploaded.
template <class T_>
struct Slice {
    T_* data;
    Size len;

    MARSHAL_FN Size size() const { return len; }
    MARSHAL_FN bool empty() const { return len == 0; }
    MARSHAL_FN T_& operator[](Size index) const { return data[checked(index, len)]; }
    MARSHAL_FN T_* begin() const { return data; }
    MARSHAL_FN T_* end() const { return data + len; }
};

// String and every other string: UTF-8, with a NUL after the last byte.
using Str = Slice<char>;

// A #[device(capacity = ..)] array, which threads can add to at the same time.
template <class T_>
struct Buffer {
    T_* data;
    // Counts the pushes that found no room too, which is how read-back knows how much was wanted.
    Size len;
    Size capacity;

    // False if there is no room. Other threads see the element after a barrier or in a later kernel.
    MARSHAL_FN bool push(const T_& value) {
#ifdef __CUDA_ARCH__
        const Size index = atomicAdd(&len, Size(1));
#else
        const Size index = len++;
#endif
        if (index >= capacity) return false;
        data[index] = value;
        return true;
    }
    // Forgets an overflow too. No other thread may be pushing.
    MARSHAL_FN void clear() { len = 0; }

    MARSHAL_FN Size size() const { return len < capacity ? len : capacity; }
    MARSHAL_FN bool empty() const { return size() == 0; }
    MARSHAL_FN T_& operator[](Size index) const { return data[checked(index, size())]; }
    MARSHAL_FN T_* begin() const { return data; }
    MARSHAL_FN T_* end() const { return data + size(); }
};

// [T; N], where it is not a field.
template <class T_, Size N_>
struct Array {
    T_ data[N_];

    MARSHAL_FN constexpr Size size() const { return N_; }
    MARSHAL_FN T_& operator[](Size index) { return data[checked(index, N_)]; }
    MARSHAL_FN const T_& operator[](Size index) const { return data[checked(index, N_)]; }
    MARSHAL_FN T_* begin() { return data; }
    MARSHAL_FN const T_* begin() const { return data; }
    MARSHAL_FN T_* end() { return data + N_; }
    MARSHAL_FN const T_* end() const { return data + N_; }
};

template <class T_>
struct Option {
    bool has_value;
    T_ value;
};

// An Option of something that takes no room.
template <>
struct Option<void> {
    bool has_value;
};

template <class T_> struct Range { T_ start, end; };
template <class T_> struct RangeInclusive { T_ start, end; };
template <class T_> struct RangeFrom { T_ start; };
template <class T_> struct RangeTo { T_ end; };
template <class T_> struct RangeToInclusive { T_ end; };

// (), PhantomData and [T; 0], where they are pointed to.
struct Empty {};

struct alignas(16) U128 {
    unsigned long long low, high;
};

struct alignas(16) I128 {
    unsigned long long low;
    long long high;
};

// A #[device(soa)] array. The scalar at byte `At` of the record has its column at `At * stride`.
struct Table {
    char* data;
    Size len;
    Size stride;
};

// One column. A struct's specialisation is a union of its members' columns, which all are the
// same Table and differ only in `At`.
template <class T_, Size At = 0>
struct Soa {
    Table marshal_table;

    MARSHAL_FN T_* data() const {
        return reinterpret_cast<T_*>(marshal_table.data + At * marshal_table.stride);
    }
    MARSHAL_FN Size size() const { return marshal_table.len; }
    MARSHAL_FN T_& operator[](Size record) const { return data()[checked(record, size())]; }
    MARSHAL_FN T_* begin() const { return data(); }
    MARSHAL_FN T_* end() const { return data() + size(); }
};

// The columns of an array member: the index in the array comes first, the record last.
template <class T_, Size N_, Size At>
struct Soa<Array<T_, N_>, At> {
    Table marshal_table;

    MARSHAL_FN Soa<T_, At> operator[](Size index) const {
        Soa<T_, At> columns;
        columns.marshal_table = marshal_table;
        columns.marshal_table.data += checked(index, N_) * sizeof(T_) * marshal_table.stride;
        return columns;
    }
};

// The number of records, whatever their fields are called.
template <class T_, Size At>
MARSHAL_FN Size size(const Soa<T_, At>& columns) {
    return columns.marshal_table.len;
}

}  // namespace marshal

#endif
