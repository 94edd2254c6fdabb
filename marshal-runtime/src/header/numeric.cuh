// The types of half, glam, num-complex and ndarray.

#ifndef MARSHAL_NUMERIC_CUH
#define MARSHAL_NUMERIC_CUH

namespace marshal {

union FloatBits {
    unsigned bits;
    float value;
};

// half::f16, with the bits of CUDA's __half. Arithmetic goes through float, and rounds to even.
struct Half {
    unsigned short bits;

    Half() = default;

    MARSHAL_FN Half(float value) {
#if defined(__CUDA_ARCH__) && !defined(MARSHAL_HOST_DEVICE)
        asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
#else
        FloatBits number;
        number.value = value;
        const unsigned sign = number.bits >> 16 & 0x8000, size = number.bits &= 0x7fffffff;
        if (size >= 0x47800000) {
            bits = sign | (size > 0x7f800000 ? 0x7e00 : 0x7c00);
        } else if (size >= 0x38800000) {
            bits = sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
        } else {
            // From 0.5 on, a float's last place is worth a subnormal half's.
            number.value += 0.5f;
            bits = sign | (number.bits & 0x7ff);
        }
#endif
    }

    MARSHAL_FN operator float() const {
        FloatBits number;
#if defined(__CUDA_ARCH__) && !defined(MARSHAL_HOST_DEVICE)
        asm("cvt.f32.f16 %0, %1;" : "=f"(number.value) : "h"(bits));
#else
        const unsigned size = bits & 0x7fff;
        number.bits = (size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000);
        if (size < 0x400) number.value = float(size) / (1 << 24);
        number.bits |= unsigned(bits & 0x8000) << 16;
#endif
        return number.value;
    }
};

// half::bf16, with the bits of CUDA's __nv_bfloat16.
struct BFloat16 {
    unsigned short bits;

    BFloat16() = default;

    MARSHAL_FN BFloat16(float value) {
        FloatBits number;
        number.value = value;
        bits = (value != value ? number.bits | 0x400000 : number.bits + 0x7fff + (number.bits >> 16 & 1)) >> 16;
    }

    MARSHAL_FN operator float() const { return FloatBits{unsigned(bits) << 16}.value; }
};

// num_complex::Complex, laid out as cuComplex and cuDoubleComplex are.
template <class T_>
struct alignas(2 * alignof(T_)) Complex {
    T_ re, im;
};

// A glam vector or quaternion. In a kernel, Vector<float, 4> is float4, and so on.
template <class T_, Size N_> struct VectorOf;
template <class T_> struct VectorOf<T_, 2> { struct alignas(2 * sizeof(T_)) type { T_ x, y; }; };
template <class T_> struct VectorOf<T_, 3> { struct type { T_ x, y, z; }; };
template <class T_> struct VectorOf<T_, 4> {
    struct alignas(sizeof(T_) < 4 ? 4 * sizeof(T_) : 16) type { T_ x, y, z, w; };
};

#if defined(__CUDACC__) || defined(MARSHAL_HOST_DEVICE)
#define MARSHAL_VECTOR(T_, N_, name) template <> struct VectorOf<T_, N_> { using type = ::name; };
// CUDA 13 deprecates its vectors of four 8-byte numbers.
#define MARSHAL_UP_TO_3(T_, two, three) MARSHAL_VECTOR(T_, 2, two) MARSHAL_VECTOR(T_, 3, three)
#define MARSHAL_UP_TO_4(T_, two, three, four) MARSHAL_UP_TO_3(T_, two, three) MARSHAL_VECTOR(T_, 4, four)
MARSHAL_UP_TO_4(signed char, char2, char3, char4)
MARSHAL_UP_TO_4(unsigned char, uchar2, uchar3, uchar4)
MARSHAL_UP_TO_4(short, short2, short3, short4)
MARSHAL_UP_TO_4(unsigned short, ushort2, ushort3, ushort4)
MARSHAL_UP_TO_4(int, int2, int3, int4)
MARSHAL_UP_TO_4(unsigned, uint2, uint3, uint4)
MARSHAL_UP_TO_4(float, float2, float3, float4)
MARSHAL_UP_TO_3(long long, longlong2, longlong3)
MARSHAL_UP_TO_3(unsigned long long, ulonglong2, ulonglong3)
MARSHAL_UP_TO_3(double, double2, double3)
#endif

template <class T_, Size N_>
using Vector = typename VectorOf<T_, N_>::type;

// glam::Vec3A.
struct alignas(16) Float3A {
    float x, y, z;
};

// A glam matrix. An affine transform's last column is its translation.
template <class Column, Size N_>
struct Matrix {
    Column columns[N_];

    MARSHAL_FN Column& operator[](Size column) { return columns[checked(column, N_)]; }
    MARSHAL_FN const Column& operator[](Size column) const { return columns[checked(column, N_)]; }
};

// An ndarray array or view. Strides count elements, and leave no gaps between them.
template <class T_, Size N_>
struct NdArray {
    Slice<T_> elements;
    Size shape[N_];
    Size strides[N_];

    template <class... Index>
    MARSHAL_FN T_& operator()(Index... index) const {
        static_assert(sizeof...(Index) == N_, "an NdArray takes one index for each axis");
        Size axis = 0, offset = 0;
        ((offset += checked(index, shape[axis]) * strides[axis], axis++), ...);
        return elements.data[offset];
    }
    MARSHAL_FN Size size() const { return elements.len; }
};

}  // namespace marshal

#endif
