// The rest of <cmath> under NVRTC, which has the functions built in.

namespace std {
using ::abs, ::isfinite, ::isinf, ::isnan, ::signbit;
using ::acos, ::acosf, ::acosh, ::acoshf, ::asin, ::asinf, ::asinh, ::asinhf, ::atan, ::atanf, ::atan2, ::atan2f;
using ::atanh, ::atanhf, ::cbrt, ::cbrtf, ::ceil, ::ceilf, ::copysign, ::copysignf, ::cos, ::cosf, ::cosh, ::coshf;
using ::erf, ::erff, ::erfc, ::erfcf, ::exp, ::expf, ::exp2, ::exp2f, ::expm1, ::expm1f, ::fabs, ::fabsf;
using ::fdim, ::fdimf, ::floor, ::floorf, ::fma, ::fmaf, ::fmax, ::fmaxf, ::fmin, ::fminf, ::fmod, ::fmodf;
using ::frexp, ::frexpf, ::hypot, ::hypotf, ::ilogb, ::ilogbf, ::ldexp, ::ldexpf, ::lgamma, ::lgammaf;
using ::llrint, ::llrintf, ::llround, ::llroundf, ::log, ::logf, ::log10, ::log10f, ::log1p, ::log1pf;
using ::log2, ::log2f, ::logb, ::logbf, ::lrint, ::lrintf, ::lround, ::lroundf, ::modf, ::modff, ::nan, ::nanf;
using ::nearbyint, ::nearbyintf, ::nextafter, ::nextafterf, ::pow, ::powf, ::remainder, ::remainderf;
using ::remquo, ::remquof, ::rint, ::rintf, ::round, ::roundf, ::scalbln, ::scalblnf, ::scalbn, ::scalbnf;
using ::sin, ::sinf, ::sinh, ::sinhf, ::sqrt, ::sqrtf, ::tan, ::tanf, ::tanh, ::tanhf, ::tgamma, ::tgammaf;
using ::trunc, ::truncf;
}  // namespace std

// CUDA has these too, as the host's library does, but not in `std`.
namespace marshal::library {
using ::exp10, ::exp10f, ::j0, ::j0f, ::j1, ::j1f, ::jn, ::jnf, ::sincos, ::sincosf;
using ::y0, ::y0f, ::y1, ::y1f, ::yn, ::ynf;
}  // namespace marshal::library
