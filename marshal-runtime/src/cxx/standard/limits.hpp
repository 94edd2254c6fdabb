// <limits> under NVRTC.

namespace marshal::library {

template <class T_>
struct IntegerLimits {
    static constexpr bool is_specialized = true, is_integer = true, is_exact = true, is_signed = T_(-1) < T_(1);
    static constexpr bool has_infinity = false, has_quiet_NaN = false, is_iec559 = false;
    static constexpr int radix = 2, digits = T_(2) == T_(1) ? 1 : 8 * sizeof(T_) - is_signed, digits10 = digits * 3 / 10;
    MARSHAL_FN static constexpr T_ (max)() { return T_(~0ULL >> (64 - digits)); }
    MARSHAL_FN static constexpr T_ lowest() { return is_signed ? T_(-(max)() - 1) : T_(0); }
    MARSHAL_FN static constexpr T_ (min)() { return lowest(); }
    MARSHAL_FN static constexpr T_ epsilon() { return 0; }
    MARSHAL_FN static constexpr T_ infinity() { return 0; }
    MARSHAL_FN static constexpr T_ quiet_NaN() { return 0; }
};

}  // namespace marshal::library

namespace std {

template <class T_> struct numeric_limits { static constexpr bool is_specialized = false; };
template <class T_> struct numeric_limits<const T_> : numeric_limits<T_> {};

#define MARSHAL_LIMITS(T_) template <> struct numeric_limits<T_> : ::marshal::library::IntegerLimits<T_> {};
MARSHAL_LIMITS(bool) MARSHAL_LIMITS(char) MARSHAL_LIMITS(signed char) MARSHAL_LIMITS(unsigned char)
MARSHAL_LIMITS(short) MARSHAL_LIMITS(unsigned short) MARSHAL_LIMITS(int) MARSHAL_LIMITS(unsigned)
MARSHAL_LIMITS(long) MARSHAL_LIMITS(unsigned long) MARSHAL_LIMITS(long long) MARSHAL_LIMITS(unsigned long long)

#define MARSHAL_FLOAT_LIMITS(T_, P_)                                                                         \
    template <> struct numeric_limits<T_> {                                                                  \
        static constexpr bool is_specialized = true, is_integer = false, is_exact = false, is_signed = true; \
        static constexpr bool has_infinity = true, has_quiet_NaN = true, is_iec559 = true;                   \
        static constexpr int radix = 2, digits = P_##_MANT_DIG, digits10 = P_##_DIG;                         \
        static constexpr int min_exponent = P_##_MIN_EXP, max_exponent = P_##_MAX_EXP;                       \
        MARSHAL_FN static constexpr T_ (max)() { return P_##_MAX; }                                          \
        MARSHAL_FN static constexpr T_ lowest() { return -P_##_MAX; }                                        \
        MARSHAL_FN static constexpr T_ (min)() { return P_##_MIN; }                                          \
        MARSHAL_FN static constexpr T_ denorm_min() { return P_##_TRUE_MIN; }                                \
        MARSHAL_FN static constexpr T_ epsilon() { return P_##_EPSILON; }                                    \
        MARSHAL_FN static constexpr T_ infinity() { return 1.0f / 0.0f; }                                    \
        MARSHAL_FN static constexpr T_ quiet_NaN() { return -(0.0f / 0.0f); }                                \
    };
MARSHAL_FLOAT_LIMITS(float, FLT)
MARSHAL_FLOAT_LIMITS(double, DBL)

}  // namespace std
