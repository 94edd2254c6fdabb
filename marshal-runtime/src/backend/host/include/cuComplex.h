// CUDA's complex numbers, for the host device.

#ifndef CU_COMPLEX_H_
#define CU_COMPLEX_H_

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define MARSHAL_COMPLEX(f, Z_, T_)                                                                              \
    constexpr Z_ make_##Z_(T_ re, T_ im) { return {re, im}; }                                                   \
    inline T_ cuCreal##f(Z_ a) { return a.x; }                                                                  \
    inline T_ cuCimag##f(Z_ a) { return a.y; }                                                                  \
    inline T_ cuCabs##f(Z_ a) { return __builtin_hypot##f(a.x, a.y); }                                          \
    inline Z_ cuConj##f(Z_ a) { return {a.x, -a.y}; }                                                           \
    inline Z_ cuCadd##f(Z_ a, Z_ b) { return {a.x + b.x, a.y + b.y}; }                                          \
    inline Z_ cuCsub##f(Z_ a, Z_ b) { return {a.x - b.x, a.y - b.y}; }                                          \
    inline Z_ cuCmul##f(Z_ a, Z_ b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }                  \
    inline Z_ cuCfma##f(Z_ a, Z_ b, Z_ c) { return cuCadd##f(cuCmul##f(a, b), c); }                             \
    inline Z_ cuCdiv##f(Z_ a, Z_ b) {                                                                           \
        const long double re = b.x, im = b.y, square = re * re + im * im;                                       \
        return {T_((a.x * re + a.y * im) / square), T_((a.y * re - a.x * im) / square)};                        \
    }
MARSHAL_COMPLEX(f, cuFloatComplex, float)
MARSHAL_COMPLEX(, cuDoubleComplex, double)

constexpr cuComplex make_cuComplex(float re, float im) { return {re, im}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex a) { return {a.x, a.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return {float(a.x), float(a.y)}; }

#endif
