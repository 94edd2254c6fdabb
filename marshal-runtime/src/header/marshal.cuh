// The containers that marshal's generated types are made of. It includes nothing, so it compiles
// under NVRTC as it does under nvcc and any C++17 compiler.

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

namespace marshal {

using Size = unsigned long long;

// Vec<T>, Box<[T]> and &[T]. `data` is null if it was empty when uploaded.
template <class T>
struct Slice {
    T* data;
    Size len;

    MARSHAL_FN Size size() const { return len; }
    MARSHAL_FN bool empty() const { return len == 0; }
    MARSHAL_FN T& operator[](Size index) const { return data[index]; }
    MARSHAL_FN T* begin() const { return data; }
    MARSHAL_FN T* end() const { return data + len; }
};

// String, Box<str> and &str: UTF-8, with a NUL after the last byte.
using Str = Slice<char>;

// [T; N], where it is not a field.
template <class T, Size N>
struct Array {
    T data[N];

    MARSHAL_FN constexpr Size size() const { return N; }
    MARSHAL_FN T& operator[](Size index) { return data[index]; }
    MARSHAL_FN const T& operator[](Size index) const { return data[index]; }
    MARSHAL_FN T* begin() { return data; }
    MARSHAL_FN const T* begin() const { return data; }
    MARSHAL_FN T* end() { return data + N; }
    MARSHAL_FN const T* end() const { return data + N; }
};

template <class T>
struct Option {
    bool has_value;
    T value;
};

// An Option of something that takes no room.
template <>
struct Option<void> {
    bool has_value;
};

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
template <class T, Size At = 0>
struct Soa {
    Table marshal_table;

    MARSHAL_FN T* data() const {
        return reinterpret_cast<T*>(marshal_table.data + At * marshal_table.stride);
    }
    MARSHAL_FN Size size() const { return marshal_table.len; }
    MARSHAL_FN T& operator[](Size record) const { return data()[record]; }
    MARSHAL_FN T* begin() const { return data(); }
    MARSHAL_FN T* end() const { return data() + size(); }
};

// The columns of an array member: the index in the array comes first, the record last.
template <class T, Size N, Size At>
struct Soa<Array<T, N>, At> {
    Table marshal_table;

    MARSHAL_FN Soa<T, At> operator[](Size index) const {
        Soa<T, At> columns;
        columns.marshal_table = marshal_table;
        columns.marshal_table.data += index * sizeof(T) * marshal_table.stride;
        return columns;
    }
};

// The number of records, whatever their fields are called.
template <class T, Size At>
MARSHAL_FN Size size(const Soa<T, At>& columns) {
    return columns.marshal_table.len;
}

}  // namespace marshal

#endif
