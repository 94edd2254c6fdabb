// CUDA's keywords and built-in types, for a host compiler.

#define MARSHAL_HOST_DEVICE

#include <fenv.h>
#include <math.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <type_traits>

// No macro can give these their meaning. They are rewritten after the preprocessor.
#define __global__ __global__
#define __shared__ __shared__

#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __forceinline__ __inline__
#define __launch_bounds__(...)
#define __maxnreg__(...)
#define __cluster_dims__(...)
#define __align__(bytes) __attribute__((__aligned__(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
#ifndef __clang__
#define __builtin_assume(condition) ((void)0)
#endif

// CUDA's functions are templates here, so that a source's own stand-in for one is preferred to it.
#define MARSHAL_BUILTIN template <class = void> inline

// Vector types, with CUDA's alignments. A header from the toolkit must not define them again.

#define __VECTOR_TYPES_H__
#define __VECTOR_FUNCTIONS_H__

#define MARSHAL_FOUR(name, T, bytes)             \
    struct alignas(bytes) name { T x, y, z, w; }; \
    constexpr name make_##name(T x, T y, T z, T w) { return {x, y, z, w}; }
#define MARSHAL_VECTORS(name, T)                                          \
    struct name##1 { T x; };                                              \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                    \
    struct name##3 { T x, y, z; };                                        \
    constexpr name##1 make_##name##1(T x) { return {x}; }                 \
    constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }         \
    constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; } \
    MARSHAL_FOUR(name##4, T, sizeof(T) < 4 ? 4 * sizeof(T) : 16)
#define MARSHAL_WIDE_VECTORS(name, T) \
    MARSHAL_VECTORS(name, T) MARSHAL_FOUR(name##4_16a, T, 16) MARSHAL_FOUR(name##4_32a, T, 32)
MARSHAL_VECTORS(char, signed char)
MARSHAL_VECTORS(uchar, unsigned char)
MARSHAL_VECTORS(short, short)
MARSHAL_VECTORS(ushort, unsigned short)
MARSHAL_VECTORS(int, int)
MARSHAL_VECTORS(uint, unsigned)
MARSHAL_VECTORS(float, float)
MARSHAL_WIDE_VECTORS(long, long)
MARSHAL_WIDE_VECTORS(ulong, unsigned long)
MARSHAL_WIDE_VECTORS(longlong, long long)
MARSHAL_WIDE_VECTORS(ulonglong, unsigned long long)
MARSHAL_WIDE_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    constexpr dim3(uint3 index) : x(index.x), y(index.y), z(index.z) {}
    constexpr operator uint3() const { return {x, y, z}; }
};

typedef unsigned long long cudaTextureObject_t, cudaSurfaceObject_t;
typedef struct CUstream_st* cudaStream_t;
struct cudaExtent { size_t width, height, depth; };
struct cudaPos { size_t x, y, z; };
struct cudaPitchedPtr { void* ptr; size_t pitch, xsize, ysize; };

static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace marshal::host {

template <class T>
T load(const void* bytes) {
    alignas(T) unsigned char copy[sizeof(T)];
    __builtin_memcpy(copy, bytes, sizeof(T));
    return *reinterpret_cast<T*>(copy);
}

}  // namespace marshal::host
