// CUDA's floating-point intrinsics, and its functions that <math.h> lacks. The fast ones are exact here.

inline int __float_as_int(float x) { return marshal::host::load<int>(&x); }
inline unsigned __float_as_uint(float x) { return marshal::host::load<unsigned>(&x); }
inline float __int_as_float(int x) { return marshal::host::load<float>(&x); }
inline float __uint_as_float(unsigned x) { return marshal::host::load<float>(&x); }
inline long long __double_as_longlong(double x) { return marshal::host::load<long long>(&x); }
inline double __longlong_as_double(long long x) { return marshal::host::load<double>(&x); }
MARSHAL_BUILTIN int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
MARSHAL_BUILTIN int __double2loint(double x) { return __double_as_longlong(x); }
MARSHAL_BUILTIN double __hiloint2double(int high, int low) {
    return __longlong_as_double((unsigned long long)high << 32 | unsigned(low));
}

// glibc declares these names for itself, and defines none of them.
#define __cosf cosf
#define __expf expf
#define __logf logf
#define __powf powf
#define __sinf sinf
#define __sincosf sincosf
#define __exp10f marshal_exp10f
#define __log10f marshal_log10f
#define __log2f marshal_log2f
#define __tanf marshal_tanf
#define __tanhf marshal_tanhf
MARSHAL_BUILTIN float __exp10f(float x) { return __builtin_pow(10.0, x); }
MARSHAL_BUILTIN float __log10f(float x) { return __builtin_log10f(x); }
MARSHAL_BUILTIN float __log2f(float x) { return __builtin_log2f(x); }
MARSHAL_BUILTIN float __tanf(float x) { return __builtin_tanf(x); }
MARSHAL_BUILTIN float __tanhf(float x) { return __builtin_tanhf(x); }

inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return x > 0 ? x < 1 ? x : 1 : 0; }
MARSHAL_BUILTIN float fdividef(float a, float b) { return a / b; }
MARSHAL_BUILTIN float __frsqrt_rn(float x) { return 1 / __builtin_sqrt(x); }

namespace marshal::host {

// The compiler does not know that the mode matters. `volatile` keeps the operation between its two changes.
template <class T>
T unknown(T value) {
    const volatile T copy = value;
    return copy;
}

template <class Result, class Operation, class... Operands>
Result rounded(int mode, Operation operation, Operands... operands) {
    if (mode != FE_TONEAREST) fesetround(mode);
    const volatile Result result = operation(unknown(operands)...);
    if (mode != FE_TONEAREST) fesetround(FE_TONEAREST);
    return result;
}

// A GPU saturates, where C++ leaves the result undefined.
template <class Integer>
Integer to_integer(int mode, double x, bool is_nan_zero) {
    constexpr int bits = 8 * sizeof(Integer), is_signed = Integer(-1) < 0;
    constexpr Integer most = ~0ULL >> (64 - bits + is_signed), least = ~most;
    if (x != x) return is_nan_zero ? 0 : Integer(1ULL << (bits - 1));
    x = mode == FE_TONEAREST ? __builtin_rint(x) : mode == FE_UPWARD ? __builtin_ceil(x) : mode == FE_DOWNWARD ? __builtin_floor(x) : __builtin_trunc(x);
    return x <= double(least) ? least : x >= double(most) ? most : Integer(x);
}

// Whole and half turns are taken off exactly, so that the zeros are exact.
inline double sin_pi(double x) {
    const double turn = __builtin_remainder(x, 2), size = __builtin_fabs(turn);
    const double sine = __builtin_sin(M_PI * (size > 0.5 ? 1 - size : size));
    return __builtin_copysign(sine, sine == 0 ? x : turn);
}

inline double cos_pi(double x) { return sin_pi(0.5 - __builtin_fabs(__builtin_remainder(x, 2))); }

// Where a rising function of [0, 28] has `value`, by bisection of a double's bits.
template <class Function>
double solve(Function function, double value) {
    long long low = 0, high = __double_as_longlong(28);
    while (low < high) {
        const long long middle = low + (high - low) / 2;
        if (function(__longlong_as_double(middle)) < value) low = middle + 1; else high = middle;
    }
    return __longlong_as_double(low);
}

inline double erfc_inverse(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? HUGE_VAL : y == 2 ? -HUGE_VAL : NAN;
    if (y > 1) return -erfc_inverse(2 - y);
    if (y > 0.5) return solve([](double x) { return __builtin_erf(x); }, 1 - y);
    return solve([](double x) { return -__builtin_erfc(x); }, -y);
}

inline double erf_inverse(double y) {
    const double size = __builtin_fabs(y);
    return __builtin_copysign(size < 0.5 ? solve([](double x) { return __builtin_erf(x); }, size) : erfc_inverse(1 - size), y);
}

// Past 26, `erfc` underflows, and the asymptotic series has converged.
inline double erfc_scaled(double x) {
    if (!(x > 26)) return __builtin_expl((long double)x * x) * __builtin_erfc(x);
    double sum = 1, term = 1;
    for (int k = 1; k < 8; k++) sum += term *= (1 - 2 * k) / (2 * x * x);
    return sum * M_2_SQRTPI / 2 / x;
}

inline double bessel_i(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    for (int k = 1; __builtin_fabs(term) > 1e-17 * __builtin_fabs(sum); k++) sum += term *= x * x / (4.0 * k * (k + order));
    return sum;
}

template <class T>
double length(int count, const T* parts) {
    double length = 0;
    for (int at = 0; at < count; at++) length = __builtin_hypot(length, parts[at]);
    return length;
}

}  // namespace marshal::host

#define MARSHAL_MODES(define, ...)                                                  \
    define(_rn, FE_TONEAREST, __VA_ARGS__) define(_rz, FE_TOWARDZERO, __VA_ARGS__) \
    define(_ru, FE_UPWARD, __VA_ARGS__) define(_rd, FE_DOWNWARD, __VA_ARGS__)

#define MARSHAL_ROUNDED(suffix, mode, name, Result, T, result, ...)                                           \
    MARSHAL_BUILTIN Result name##suffix(__VA_ARGS__) {                                                        \
        return marshal::host::rounded<Result>(mode, [](T a, T b, T c) { return Result(result); }, a, b, c);   \
    }
#define MARSHAL_ARITHMETIC(prefix, fused, T, f)                                                       \
    MARSHAL_MODES(MARSHAL_ROUNDED, prefix##add, T, T, a + b, T a, T b, T c = 0)                       \
    MARSHAL_MODES(MARSHAL_ROUNDED, prefix##sub, T, T, a - b, T a, T b, T c = 0)                       \
    MARSHAL_MODES(MARSHAL_ROUNDED, prefix##mul, T, T, a * b, T a, T b, T c = 0)                       \
    MARSHAL_MODES(MARSHAL_ROUNDED, prefix##div, T, T, a / b, T a, T b, T c = 0)                       \
    MARSHAL_MODES(MARSHAL_ROUNDED, prefix##rcp, T, T, 1 / a, T a, T b = 0, T c = 0)                   \
    MARSHAL_MODES(MARSHAL_ROUNDED, prefix##sqrt, T, T, __builtin_sqrt##f(a), T a, T b = 0, T c = 0)   \
    MARSHAL_MODES(MARSHAL_ROUNDED, fused, T, T, __builtin_fma##f(a, b, c), T a, T b, T c)
MARSHAL_ARITHMETIC(__f, __fmaf, float, f)
MARSHAL_ARITHMETIC(__d, __fma, double, )
MARSHAL_MODES(MARSHAL_ROUNDED, __fmaf_ieee, float, float, __builtin_fmaf(a, b, c), float a, float b, float c)

// A long double holds each of these types exactly, so there is one rounding, by the processor.
#define MARSHAL_TO_FLOAT(suffix, mode, name, Result, T)                                                         \
    MARSHAL_BUILTIN Result name##suffix(T x) {                                                                  \
        return marshal::host::rounded<Result>(mode, [](long double x) { return Result(x); }, (long double)x);   \
    }
#define MARSHAL_TO_INTEGER(suffix, mode, name, Result, T) \
    MARSHAL_BUILTIN Result name##suffix(T x) { return marshal::host::to_integer<Result>(mode, x, sizeof(T) + sizeof(Result) == 8); }
#define MARSHAL_CONVERSIONS(name, Integer)                                    \
    MARSHAL_MODES(MARSHAL_TO_INTEGER, __float2##name, Integer, float)         \
    MARSHAL_MODES(MARSHAL_TO_INTEGER, __double2##name, Integer, double)       \
    MARSHAL_MODES(MARSHAL_TO_FLOAT, __##name##2float, float, Integer)         \
    MARSHAL_MODES(MARSHAL_TO_FLOAT, __##name##2double, double, Integer)
MARSHAL_CONVERSIONS(int, int)
MARSHAL_CONVERSIONS(uint, unsigned)
MARSHAL_CONVERSIONS(ll, long long)
MARSHAL_CONVERSIONS(ull, unsigned long long)
MARSHAL_MODES(MARSHAL_TO_FLOAT, __double2float, float, double)

// As in CUDA, `name` keeps a float a float, and makes a double of an integer.
#define MARSHAL_FUNCTION(name, result)                                                         \
    template <class T> auto name(T argument) -> decltype(::std::sqrt(argument)) {              \
        const double x = argument;                                                             \
        return result;                                                                         \
    }                                                                                          \
    MARSHAL_BUILTIN float name##f(float argument) {                                            \
        const double x = argument;                                                             \
        return result;                                                                         \
    }
template <class T> auto rsqrt(T x) -> decltype(::std::sqrt(x)) { return 1 / ::std::sqrt(x); }
MARSHAL_BUILTIN float rsqrtf(float x) { return 1 / __builtin_sqrtf(x); }
MARSHAL_FUNCTION(rcbrt, 1 / __builtin_cbrt(x))
MARSHAL_FUNCTION(sinpi, marshal::host::sin_pi(x))
MARSHAL_FUNCTION(cospi, marshal::host::cos_pi(x))
MARSHAL_FUNCTION(erfinv, marshal::host::erf_inverse(x))
MARSHAL_FUNCTION(erfcinv, marshal::host::erfc_inverse(x))
MARSHAL_FUNCTION(erfcx, marshal::host::erfc_scaled(x))
MARSHAL_FUNCTION(normcdf, __builtin_erfc(-x * M_SQRT1_2) / 2)
MARSHAL_FUNCTION(normcdfinv, -M_SQRT2 * marshal::host::erfc_inverse(2 * x))
MARSHAL_FUNCTION(cyl_bessel_i0, marshal::host::bessel_i(0, x))
MARSHAL_FUNCTION(cyl_bessel_i1, marshal::host::bessel_i(1, x))

#define MARSHAL_NORMS(r, f, T, of)                                                                                       \
    MARSHAL_BUILTIN T r##norm##f(int count, const T* parts) { return of marshal::host::length(count, parts); }           \
    MARSHAL_BUILTIN T r##norm4d##f(T a, T b, T c, T d) { const T all[] = {a, b, c, d}; return r##norm##f(4, all); }      \
    MARSHAL_BUILTIN T r##norm3d##f(T a, T b, T c) { return r##norm4d##f(a, b, c, 0); }
#define MARSHAL_OF_SEVERAL(f, T)                                                        \
    MARSHAL_NORMS(, f, T, ) MARSHAL_NORMS(r, f, T, 1 /)                                 \
    MARSHAL_BUILTIN T rhypot##f(T a, T b) { return 1 / __builtin_hypot(a, b); }         \
    MARSHAL_BUILTIN void sincospi##f(T x, T* sine, T* cosine) { *sine = marshal::host::sin_pi(x), *cosine = marshal::host::cos_pi(x); }
MARSHAL_OF_SEVERAL(f, float)
MARSHAL_OF_SEVERAL(, double)
MARSHAL_BUILTIN void sincos(float x, float* sine, float* cosine) { *sine = __builtin_sinf(x), *cosine = __builtin_cosf(x); }
MARSHAL_BUILTIN void sincospi(float x, float* sine, float* cosine) { sincospif(x, sine, cosine); }
