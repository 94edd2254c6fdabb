// CUDA's 8-bit floats, for the host device. They only convert.

#ifndef __CUDA_FP8_H__
#define __CUDA_FP8_H__

#include <cuda_bf16.h>
#include <cuda_fp16.h>

typedef unsigned char __nv_fp8_storage_t;
typedef unsigned short __nv_fp8x2_storage_t;
typedef unsigned __nv_fp8x4_storage_t;
enum __nv_saturation_t { __NV_NOSAT, __NV_SATFINITE };
enum __nv_fp8_interpretation_t { __NV_E4M3, __NV_E5M2 };

inline __nv_fp8_storage_t __nv_cvt_double_to_fp8(double x, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind) {
    if (x != x) return 0x7f;
    const int fraction_bits = kind == __NV_E4M3 ? 3 : 2, least_exponent = kind == __NV_E4M3 ? -6 : -14;
    const int largest = kind == __NV_E4M3 ? 0x7e : 0x7b;
    const double size = __builtin_fmin(__builtin_fabs(x), 0x1p20);
    const int exponent = max(__builtin_ilogb(size), least_exponent);
    // A fraction that rounds up to 2 carries into the exponent.
    const int bits = ((exponent - least_exponent) << fraction_bits) + int(__builtin_rint(__builtin_ldexp(size, fraction_bits - exponent)));
    return !!__builtin_signbit(x) << 7 | min(bits, largest + (saturation == __NV_NOSAT));
}

inline __half_raw __nv_cvt_fp8_to_halfraw(__nv_fp8_storage_t bits, __nv_fp8_interpretation_t kind) {
    if ((bits & 0x7f) > (kind == __NV_E4M3 ? 0x7e : 0x7c)) return {0x7fff};
    if (kind == __NV_E5M2) return {(unsigned short)(bits << 8)};
    return __half(256 * float(__ushort_as_half((bits & 0x80) << 8 | (bits & 0x7f) << 7)));
}

inline __half2_raw __nv_cvt_fp8x2_to_halfraw2(__nv_fp8x2_storage_t bits, __nv_fp8_interpretation_t kind) {
    return {__nv_cvt_fp8_to_halfraw(bits, kind).x, __nv_cvt_fp8_to_halfraw(bits >> 8, kind).x};
}

#define MARSHAL_TO_FP8(name, One_, Two_, Number_, Pair_)                                                                          \
    MARSHAL_BUILTIN __nv_fp8_storage_t __nv_cvt_##name##_to_fp8(One_ x, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind) { \
        return __nv_cvt_double_to_fp8(Number_(x), saturation, kind);                                                              \
    }                                                                                                                             \
    inline __nv_fp8x2_storage_t __nv_cvt_##name##2_to_fp8x2(Two_ pair, __nv_saturation_t saturation, __nv_fp8_interpretation_t kind) { \
        return __nv_cvt_double_to_fp8(Pair_(pair).x, saturation, kind) | __nv_cvt_double_to_fp8(Pair_(pair).y, saturation, kind) << 8; \
    }
MARSHAL_TO_FP8(double, double, double2, double, double2)
MARSHAL_TO_FP8(float, float, float2, float, float2)
MARSHAL_TO_FP8(halfraw, __half_raw, __half2_raw, __half, __half2)
MARSHAL_TO_FP8(bfloat16raw, __nv_bfloat16_raw, __nv_bfloat162_raw, __nv_bfloat16, __nv_bfloat162)

#define MARSHAL_FP8(name, kind)                                                                                      \
    struct __nv_fp8_##name {                                                                                         \
        __nv_fp8_storage_t __x;                                                                                      \
        __nv_fp8_##name() = default;                                                                                 \
        template <class Number_, class = decltype(double(Number_()))>                                                \
        explicit __nv_fp8_##name(Number_ x) : __x(__nv_cvt_double_to_fp8(double(x), __NV_SATFINITE, kind)) {}        \
        template <class Number_, class = ::std::enable_if_t<::std::is_arithmetic_v<Number_>>>                        \
        explicit operator Number_() const {                                                                          \
            const float x = __half(__nv_cvt_fp8_to_halfraw(__x, kind));                                              \
            if constexpr (::std::is_floating_point_v<Number_> || ::std::is_same_v<Number_, bool>) return x;          \
            else return ::marshal::host::to_integer<Number_>(FE_TOWARDZERO, x, sizeof(Number_) < 8);                 \
        }                                                                                                            \
        explicit operator __half() const { return __nv_cvt_fp8_to_halfraw(__x, kind); }                              \
        explicit operator __nv_bfloat16() const { return float(*this); }                                             \
    };                                                                                                               \
    struct __nv_fp8x2_##name {                                                                                       \
        __nv_fp8x2_storage_t __x;                                                                                    \
        __nv_fp8x2_##name() = default;                                                                               \
        template <class Pair_>                                                                                       \
        explicit __nv_fp8x2_##name(Pair_ pair) : __x(__nv_fp8_##name(pair.x).__x | __nv_fp8_##name(pair.y).__x << 8) {} \
        explicit operator __half2() const { return __nv_cvt_fp8x2_to_halfraw2(__x, kind); }                          \
        explicit operator float2() const { return __half22float2(__nv_cvt_fp8x2_to_halfraw2(__x, kind)); }           \
    };                                                                                                               \
    struct __nv_fp8x4_##name {                                                                                       \
        __nv_fp8x4_storage_t __x;                                                                                    \
        __nv_fp8x4_##name() = default;                                                                               \
        template <class Pair_>                                                                                       \
        explicit __nv_fp8x4_##name(Pair_ low, Pair_ high) : __x(__nv_fp8x2_##name(low).__x | unsigned(__nv_fp8x2_##name(high).__x) << 16) {} \
        template <class Four_>                                                                                       \
        explicit __nv_fp8x4_##name(Four_ all) : __nv_fp8x4_##name(double2{all.x, all.y}, double2{all.z, all.w}) {}   \
        explicit operator float4() const {                                                                           \
            const __half2 low = __nv_cvt_fp8x2_to_halfraw2(__x, kind), high = __nv_cvt_fp8x2_to_halfraw2(__x >> 16, kind); \
            return {low.x, low.y, high.x, high.y};                                                                   \
        }                                                                                                            \
    };
MARSHAL_FP8(e4m3, __NV_E4M3)
MARSHAL_FP8(e5m2, __NV_E5M2)

#endif
