// As much of CUDA C++ as makes sense when threads run one after another.

#define MARSHAL_HOST_DEVICE

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

// An inline function is compiled only if it is used, so a kernel that needs a GPU does not stop
// the others in its source from running here.
#define __global__ __inline__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ __inline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((__aligned__(bytes)))

// What only a GPU has: any call that is compiled is an error.

__attribute__((error("marshal_needs_a_gpu"))) void marshal_needs_a_gpu(const volatile void*);

#define __shared__ __attribute__((__cleanup__(marshal_needs_a_gpu)))
#define MARSHAL_GPU_ONLY(name, result)                                       \
    template <class Mask = int, class T = int, class... Rest>                \
    result name(Mask = Mask(), T = T(), Rest...) {                           \
        marshal_needs_a_gpu(nullptr);                                        \
        return result();                                                     \
    }
MARSHAL_GPU_ONLY(__syncthreads, void)
MARSHAL_GPU_ONLY(__syncthreads_and, int)
MARSHAL_GPU_ONLY(__syncthreads_count, int)
MARSHAL_GPU_ONLY(__syncthreads_or, int)
MARSHAL_GPU_ONLY(__syncwarp, void)
MARSHAL_GPU_ONLY(__activemask, unsigned)
MARSHAL_GPU_ONLY(__all_sync, int)
MARSHAL_GPU_ONLY(__any_sync, int)
MARSHAL_GPU_ONLY(__ballot_sync, unsigned)
MARSHAL_GPU_ONLY(__match_all_sync, unsigned)
MARSHAL_GPU_ONLY(__match_any_sync, unsigned)
MARSHAL_GPU_ONLY(__reduce_add_sync, T)
MARSHAL_GPU_ONLY(__reduce_and_sync, T)
MARSHAL_GPU_ONLY(__reduce_max_sync, T)
MARSHAL_GPU_ONLY(__reduce_min_sync, T)
MARSHAL_GPU_ONLY(__reduce_or_sync, T)
MARSHAL_GPU_ONLY(__reduce_xor_sync, T)
MARSHAL_GPU_ONLY(__shfl_down_sync, T)
MARSHAL_GPU_ONLY(__shfl_sync, T)
MARSHAL_GPU_ONLY(__shfl_up_sync, T)
MARSHAL_GPU_ONLY(__shfl_xor_sync, T)

// Vector types, with CUDA's alignments.

#define MARSHAL_VECTORS(name, T)                                                 \
    struct name##1 { T x; };                                                     \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                           \
    struct name##3 { T x, y, z; };                                               \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
    inline name##1 make_##name##1(T x) { return {x}; }                           \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                   \
    inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }           \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
MARSHAL_VECTORS(char, signed char)
MARSHAL_VECTORS(uchar, unsigned char)
MARSHAL_VECTORS(short, short)
MARSHAL_VECTORS(ushort, unsigned short)
MARSHAL_VECTORS(int, int)
MARSHAL_VECTORS(uint, unsigned)
MARSHAL_VECTORS(long, long)
MARSHAL_VECTORS(ulong, unsigned long)
MARSHAL_VECTORS(longlong, long long)
MARSHAL_VECTORS(ulonglong, unsigned long long)
MARSHAL_VECTORS(float, float)
MARSHAL_VECTORS(double, double)

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

static uint3 threadIdx, blockIdx;
static dim3 blockDim, gridDim;
constexpr int warpSize = 32;

// Atomics: with one thread at a time, plain reads and writes.

#define MARSHAL_ATOMIC(name, updated)                  \
    template <class T, class Operand>                  \
    T name(T* address, Operand operand) {              \
        const T old = *address, value = T(operand);    \
        *address = updated;                            \
        return old;                                    \
    }
MARSHAL_ATOMIC(atomicAdd, old + value)
MARSHAL_ATOMIC(atomicSub, old - value)
MARSHAL_ATOMIC(atomicExch, value)
MARSHAL_ATOMIC(atomicMin, value < old ? value : old)
MARSHAL_ATOMIC(atomicMax, value > old ? value : old)
MARSHAL_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
MARSHAL_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
MARSHAL_ATOMIC(atomicAnd, old & value)
MARSHAL_ATOMIC(atomicOr, old | value)
MARSHAL_ATOMIC(atomicXor, old ^ value)

template <class T, class Expected, class Value>
T atomicCAS(T* address, Expected expected, Value value) {
    const T old = *address;
    if (old == T(expected)) *address = T(value);
    return old;
}

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

// Maths and intrinsics that <math.h> lacks.

template <class A, class B>
auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <class A, class B>
auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }
template <class T>
T __ldg(const T* address) { return *address; }

#define rsqrtf(x) (1.0f / sqrtf(x))
#define rsqrt(x) (1.0 / sqrt(x))
#define __cosf cosf
#define __expf expf
#define __logf logf
#define __powf powf
#define __sinf sinf
#define __sincosf sincosf
inline float __fdividef(float a, float b) { return a / b; }
inline float __saturatef(float x) { return fminf(fmaxf(x, 0.0f), 1.0f); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }

namespace marshal::host {

template <class T>
T load(const void* bytes) {
    alignas(T) unsigned char copy[sizeof(T)];
    memcpy(copy, bytes, sizeof(T));
    return *reinterpret_cast<T*>(copy);
}

struct Trap {};

template <class Size, class Body>
void each(uint3& index, const Size& size, Body body) {
    for (index.z = 0; index.z < size.z; index.z++)
        for (index.y = 0; index.y < size.y; index.y++)
            for (index.x = 0; index.x < size.x; index.x++) body();
}

// Loads the arguments one by one, then runs every thread.
template <auto kernel, class... Loaded>
void run(void (*)(), const void* const*, const Loaded&... arguments) {
    each(blockIdx, gridDim, [&] { each(threadIdx, blockDim, [&] { kernel(arguments...); }); });
}

template <auto kernel, class First, class... Rest, class... Loaded>
void run(void (*)(First, Rest...), const void* const* bytes, const Loaded&... arguments) {
    run<kernel>(static_cast<void (*)(Rest...)>(nullptr), bytes + 1, arguments..., load<First>(*bytes));
}

}  // namespace marshal::host

inline int __float_as_int(float x) { return marshal::host::load<int>(&x); }
inline unsigned __float_as_uint(float x) { return marshal::host::load<unsigned>(&x); }
inline float __int_as_float(int x) { return marshal::host::load<float>(&x); }
inline float __uint_as_float(unsigned x) { return marshal::host::load<float>(&x); }
inline long long __double_as_longlong(double x) { return marshal::host::load<long long>(&x); }
inline double __longlong_as_double(long long x) { return marshal::host::load<double>(&x); }

// A trap or a failed assert ends the launch, not the process.
[[noreturn]] inline void __trap() {
    fflush(stdout);
    throw marshal::host::Trap();
}
#undef assert
#define assert(condition) ((condition) ? (void)0 : __trap())

// Takes the grid's and the block's sizes, and is false after a trap.
template <auto kernel>
bool marshal_launch(const unsigned* sizes, const void* const* arguments) try {
    gridDim = dim3(sizes[0], sizes[1], sizes[2]);
    blockDim = dim3(sizes[3], sizes[4], sizes[5]);
    marshal::host::run<kernel>(kernel, arguments);
    return true;
} catch (marshal::host::Trap) {
    return false;
}

// This is expanded after the user's source, so it has no word that could be a macro of theirs.
using marshal_launcher = bool (*)(const unsigned*, const void* const*);
extern "C" __attribute__((visibility("default"))) marshal_launcher marshal_entry;
#define MARSHAL_ENTRY(...) marshal_launcher marshal_entry = marshal_launch<&__VA_ARGS__>;
