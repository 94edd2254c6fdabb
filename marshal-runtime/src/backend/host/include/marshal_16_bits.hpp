// One kind of 16-bit float, its pair and their functions. cuda_fp16.h and cuda_bf16.h each include this.
// Arithmetic is done in double, and rounded once.

#ifndef MARSHAL_16_BITS
#define MARSHAL_16_BITS

namespace marshal::host {

template <class Bits_>
float widened(unsigned short bits) { return load<Bits_>(&bits); }

template <class Bits_>
unsigned short narrowed(long double exact, int mode = FE_TONEAREST) {
    if (exact != exact) return 0x7fff;
    // An odd last bit stands for what the float has lost, so that rounding it again is right.
    float near = exact;
    if (near != exact) near = __uint_as_float((__float_as_uint(near) - (__builtin_fabsl(near) > __builtin_fabsl(exact))) | 1);
    const unsigned short bits = Bits_(near).bits;
    const float size = __builtin_fabsf(widened<Bits_>(bits)), wanted = __builtin_fabsf(near);
    if (mode == FE_TONEAREST) return bits;
    return mode == (near < 0 ? FE_DOWNWARD : FE_UPWARD) ? bits + (size < wanted) : bits - (size > wanted);
}

// As `fmin` and `fmax`, with -0 below +0.
inline double lesser(double a, double b) { return b < a || a != a || (a == b && __builtin_signbit(b)) ? b : a; }
inline double greater(double a, double b) { return -lesser(-a, -b); }

}  // namespace marshal::host

#endif

struct alignas(2) MARSHAL_ONE_RAW { unsigned short x; };
struct alignas(4) MARSHAL_TWO_RAW { unsigned short x, y; };

struct alignas(2) MARSHAL_ONE {
    unsigned short __x;

    MARSHAL_ONE() = default;
    constexpr MARSHAL_ONE(MARSHAL_ONE_RAW raw) : __x(raw.x) {}
    template <class Number_, class = ::std::enable_if_t<::std::is_arithmetic_v<Number_>>>
    MARSHAL_ONE(Number_ number) : __x(::marshal::host::narrowed<MARSHAL_BITS>(number)) {}
    template <class Other_, class = decltype(Other_::__x), class = void>
    explicit MARSHAL_ONE(Other_ other) : MARSHAL_ONE(float(other)) {}

    operator MARSHAL_ONE_RAW() const { return {__x}; }
    operator float() const { return ::marshal::host::widened<MARSHAL_BITS>(__x); }
};

struct alignas(4) MARSHAL_TWO {
    MARSHAL_ONE x, y;

    MARSHAL_TWO() = default;
    constexpr MARSHAL_TWO(MARSHAL_ONE x, MARSHAL_ONE y) : x(x), y(y) {}
    constexpr MARSHAL_TWO(MARSHAL_TWO_RAW raw) : x(MARSHAL_ONE_RAW{raw.x}), y(MARSHAL_ONE_RAW{raw.y}) {}
    operator MARSHAL_TWO_RAW() const { return {x.__x, y.__x}; }
};

// Conversions.

#define MARSHAL_NARROWING(suffix, mode, name, T_)                                         \
    MARSHAL_BUILTIN MARSHAL_ONE MARSHAL_NAME(__##name##2, suffix)(T_ x) {                 \
        return MARSHAL_ONE_RAW{::marshal::host::narrowed<MARSHAL_BITS>(x, mode)};         \
    }
#define MARSHAL_WIDENING(suffix, mode, name, T_)                                          \
    MARSHAL_BUILTIN T_ MARSHAL_NAME(__, 2##name##suffix)(MARSHAL_ONE x) {                 \
        return ::marshal::host::to_integer<T_>(mode, float(x), sizeof(T_) < 8);           \
    }
#define MARSHAL_BOTH_WAYS(name, T_) MARSHAL_MODES(MARSHAL_NARROWING, name, T_) MARSHAL_MODES(MARSHAL_WIDENING, name, T_)
MARSHAL_BOTH_WAYS(short, short) MARSHAL_BOTH_WAYS(ushort, unsigned short)
MARSHAL_BOTH_WAYS(int, int) MARSHAL_BOTH_WAYS(uint, unsigned)
MARSHAL_BOTH_WAYS(ll, long long) MARSHAL_BOTH_WAYS(ull, unsigned long long)
MARSHAL_MODES(MARSHAL_NARROWING, float, float)
MARSHAL_NARROWING(, FE_TONEAREST, float, float)
MARSHAL_NARROWING(, FE_TONEAREST, double, double)

MARSHAL_BUILTIN float MARSHAL_NAME(__, 2float)(MARSHAL_ONE a) { return a; }
MARSHAL_BUILTIN short MARSHAL_NAME(__, _as_short)(MARSHAL_ONE a) { return a.__x; }
MARSHAL_BUILTIN unsigned short MARSHAL_NAME(__, _as_ushort)(MARSHAL_ONE a) { return a.__x; }
MARSHAL_BUILTIN MARSHAL_ONE MARSHAL_NAME(__ushort_as_, )(unsigned short bits) { return MARSHAL_ONE_RAW{bits}; }
MARSHAL_BUILTIN MARSHAL_ONE MARSHAL_NAME(__short_as_, )(short bits) { return MARSHAL_ONE_RAW{(unsigned short)bits}; }

MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_NAME(make_, 2)(MARSHAL_ONE a, MARSHAL_ONE b) { return {a, b}; }
MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_NAME(__halves2, 2)(MARSHAL_ONE a, MARSHAL_ONE b) { return {a, b}; }
MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_NAME(__floats2, 2_rn)(float a, float b) { return {a, b}; }
MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_NAME(__float2, 2_rn)(float a) { return {a, a}; }
MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_NAME(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_DOUBLED(MARSHAL_ONE a) { return {a, a}; }
MARSHAL_BUILTIN float2 MARSHAL_NAME(__, 22float2)(MARSHAL_TWO a) { return {a.x, a.y}; }
MARSHAL_BUILTIN MARSHAL_TWO __lowhigh2highlow(MARSHAL_TWO a) { return {a.y, a.x}; }
#define MARSHAL_SIDE(side, x)                                                                                          \
    MARSHAL_BUILTIN float __##side##2float(MARSHAL_TWO a) { return a.x; }                                              \
    MARSHAL_BUILTIN MARSHAL_ONE MARSHAL_NAME(__##side##2, )(MARSHAL_TWO a) { return a.x; }                             \
    MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_NAME(__##side##2, 2)(MARSHAL_TWO a) { return {a.x, a.x}; }                     \
    MARSHAL_BUILTIN MARSHAL_TWO MARSHAL_NAME(__##side##s2, 2)(MARSHAL_TWO a, MARSHAL_TWO b) { return {a.x, b.x}; }
MARSHAL_SIDE(low, x)
MARSHAL_SIDE(high, y)

// Functions of one number, each with its twin for pairs.

#define MARSHAL_OF_1(one, two, result)                                                              \
    MARSHAL_BUILTIN MARSHAL_ONE one(MARSHAL_ONE a_) { const double a = float(a_); return result; } \
    MARSHAL_BUILTIN MARSHAL_TWO two(MARSHAL_TWO a) { return {one(a.x), one(a.y)}; }
#define MARSHAL_OF_2(one, two, result)                                                             \
    MARSHAL_BUILTIN MARSHAL_ONE one(MARSHAL_ONE a_, MARSHAL_ONE b_) {                              \
        const double a = float(a_), b = float(b_);                                                 \
        return result;                                                                             \
    }                                                                                              \
    MARSHAL_BUILTIN MARSHAL_TWO two(MARSHAL_TWO a, MARSHAL_TWO b) { return {one(a.x, b.x), one(a.y, b.y)}; }
#define MARSHAL_OF_3(suffix, result)                                                               \
    MARSHAL_BUILTIN MARSHAL_ONE __hfma##suffix(MARSHAL_ONE a, MARSHAL_ONE b, MARSHAL_ONE c) {      \
        const long double sum = (long double)float(a) * float(b) + float(c);                       \
        return result;                                                                             \
    }                                                                                              \
    MARSHAL_BUILTIN MARSHAL_TWO __hfma2##suffix(MARSHAL_TWO a, MARSHAL_TWO b, MARSHAL_TWO c) {     \
        return {__hfma##suffix(a.x, b.x, c.x), __hfma##suffix(a.y, b.y, c.y)};                     \
    }
#define MARSHAL_UNIT(value) ((value) > 0 ? (value) < 1 ? (value) : 1 : 0)
#define MARSHAL_OPERATION(name, result)                                                            \
    MARSHAL_OF_2(name, name##2, result) MARSHAL_OF_2(name##_rn, name##2_rn, result)                \
    MARSHAL_OF_2(name##_sat, name##2_sat, MARSHAL_UNIT(result))
MARSHAL_OPERATION(__hadd, a + b)
MARSHAL_OPERATION(__hsub, a - b)
MARSHAL_OPERATION(__hmul, a * b)
MARSHAL_OF_2(__hdiv, __h2div, a / b)
MARSHAL_OF_2(__hmin, __hmin2, ::marshal::host::lesser(a, b))
MARSHAL_OF_2(__hmax, __hmax2, ::marshal::host::greater(a, b))
MARSHAL_OF_2(__hmin_nan, __hmin2_nan, a != a || b != b ? a + b : ::marshal::host::lesser(a, b))
MARSHAL_OF_2(__hmax_nan, __hmax2_nan, a != a || b != b ? a + b : ::marshal::host::greater(a, b))
MARSHAL_OF_3(, sum)
MARSHAL_OF_3(_sat, MARSHAL_UNIT(sum))
MARSHAL_OF_3(_relu, sum < 0 ? 0 : sum)
MARSHAL_OF_1(__hneg, __hneg2, -a)
MARSHAL_OF_1(__habs, __habs2, __builtin_fabs(a))
MARSHAL_OF_1(hrcp, h2rcp, 1 / a)
MARSHAL_OF_1(hrsqrt, h2rsqrt, 1 / __builtin_sqrt(a))
MARSHAL_OF_1(hexp10, h2exp10, __builtin_pow(10, a))
#define MARSHAL_MATH(name) MARSHAL_OF_1(h##name, h2##name, __builtin_##name(a))
MARSHAL_MATH(ceil) MARSHAL_MATH(floor) MARSHAL_MATH(rint) MARSHAL_MATH(trunc) MARSHAL_MATH(sqrt) MARSHAL_MATH(tanh)
MARSHAL_MATH(sin) MARSHAL_MATH(cos) MARSHAL_MATH(exp) MARSHAL_MATH(exp2) MARSHAL_MATH(log) MARSHAL_MATH(log2)
MARSHAL_MATH(log10)

// Comparisons. Those that end in `u` are true for a NaN.

#define MARSHAL_COMPARISON(name, holds)                                                                                       \
    MARSHAL_BUILTIN bool __h##name(MARSHAL_ONE a_, MARSHAL_ONE b_) { const float a = a_, b = b_; return holds; }              \
    MARSHAL_BUILTIN MARSHAL_TWO __h##name##2(MARSHAL_TWO a, MARSHAL_TWO b) { return {__h##name(a.x, b.x), __h##name(a.y, b.y)}; } \
    MARSHAL_BUILTIN bool __hb##name##2(MARSHAL_TWO a, MARSHAL_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); }   \
    MARSHAL_BUILTIN unsigned __h##name##2_mask(MARSHAL_TWO a, MARSHAL_TWO b) {                                                \
        return 0xffffu * __h##name(a.x, b.x) | 0xffff0000u * __h##name(a.y, b.y);                                             \
    }
#define MARSHAL_COMPARISONS(name, holds) MARSHAL_COMPARISON(name, holds) MARSHAL_COMPARISON(name##u, holds || a != a || b != b)
MARSHAL_COMPARISONS(eq, a == b) MARSHAL_COMPARISONS(ne, a < b || a > b) MARSHAL_COMPARISONS(lt, a < b)
MARSHAL_COMPARISONS(le, a <= b) MARSHAL_COMPARISONS(gt, a > b) MARSHAL_COMPARISONS(ge, a >= b)
MARSHAL_BUILTIN bool __hisnan(MARSHAL_ONE a) { return __builtin_isnan(float(a)); }
MARSHAL_BUILTIN MARSHAL_TWO __hisnan2(MARSHAL_TWO a) { return {__hisnan(a.x), __hisnan(a.y)}; }
MARSHAL_BUILTIN int __hisinf(MARSHAL_ONE a) { return __builtin_isinf(float(a)) ? float(a) < 0 ? -1 : 1 : 0; }

// Operators.

#define MARSHAL_OPERATOR(T_, sign, function)                                                   \
    inline T_ operator sign(const T_& a, const T_& b) { return function(a, b); }               \
    inline T_& operator sign##=(T_& a, const T_& b) { return a = function(a, b); }
#define MARSHAL_RELATION(T_, sign, function) inline bool operator sign(const T_& a, const T_& b) { return function(a, b); }
#define MARSHAL_OPERATORS(T_, b, two, divide, ...)                                                                        \
    MARSHAL_OPERATOR(T_, +, __hadd##two) MARSHAL_OPERATOR(T_, -, __hsub##two)                                             \
    MARSHAL_OPERATOR(T_, *, __hmul##two) MARSHAL_OPERATOR(T_, /, divide)                                                  \
    MARSHAL_RELATION(T_, ==, __h##b##eq##two) MARSHAL_RELATION(T_, !=, __h##b##neu##two)                                  \
    MARSHAL_RELATION(T_, <, __h##b##lt##two) MARSHAL_RELATION(T_, <=, __h##b##le##two)                                    \
    MARSHAL_RELATION(T_, >, __h##b##gt##two) MARSHAL_RELATION(T_, >=, __h##b##ge##two)                                    \
    inline T_ operator+(const T_& a) { return a; }                                                                        \
    inline T_ operator-(const T_& a) { return __hneg##two(a); }                                                           \
    inline T_& operator++(T_& a) { return a += T_(__VA_ARGS__); }                                                         \
    inline T_& operator--(T_& a) { return a -= T_(__VA_ARGS__); }                                                         \
    inline T_ operator++(T_& a, int) { const T_ old = a; return ++a, old; }                                               \
    inline T_ operator--(T_& a, int) { const T_ old = a; return --a, old; }
MARSHAL_OPERATORS(MARSHAL_ONE, , , __hdiv, 1)
MARSHAL_OPERATORS(MARSHAL_TWO, b, 2, __h2div, 1, 1)

#undef MARSHAL_ONE
#undef MARSHAL_TWO
#undef MARSHAL_ONE_RAW
#undef MARSHAL_TWO_RAW
#undef MARSHAL_BITS
#undef MARSHAL_NAME
#undef MARSHAL_DOUBLED
