// Atomics, fences and cache hints: with one thread at a time, plain reads and writes.

#define MARSHAL_ATOMIC_AS(name, updated)                   \
    template <class T, class Operand>                      \
    T name(T* address, Operand operand) {                  \
        const T old = *address, value = T(operand);        \
        return marshal::host::replace(address, T(updated)); \
    }
#define MARSHAL_ATOMIC(name, updated) \
    MARSHAL_ATOMIC_AS(name, updated) MARSHAL_ATOMIC_AS(name##_block, updated) MARSHAL_ATOMIC_AS(name##_system, updated)

namespace marshal::host {

// An atomic that changes no integer is how a thread polls a lock or a flag.
template <class T>
T replace(T* address, T value) {
    const T old = *address;
    *address = value;
    if constexpr (::std::is_integral_v<T>)
        if (old == value) spin();
    return old;
}

template <class T> T sum(T a, T b) { return a + b; }
inline int sum(int a, int b) { return unsigned(a) + unsigned(b); }
inline float2 sum(float2 a, float2 b) { return {a.x + b.x, a.y + b.y}; }
inline float4 sum(float4 a, float4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

}  // namespace marshal::host

MARSHAL_ATOMIC(atomicAdd, marshal::host::sum(old, value))
MARSHAL_ATOMIC(atomicSub, old - value)
MARSHAL_ATOMIC(atomicExch, value)
MARSHAL_ATOMIC(atomicMin, value < old ? value : old)
MARSHAL_ATOMIC(atomicMax, value > old ? value : old)
MARSHAL_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
MARSHAL_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
MARSHAL_ATOMIC(atomicAnd, old & value)
MARSHAL_ATOMIC(atomicOr, old | value)
MARSHAL_ATOMIC(atomicXor, old ^ value)

#define MARSHAL_COMPARE_AND_SWAP(name)                                                         \
    template <class T, class Expected, class Value>                                            \
    T name(T* address, Expected expected, Value value) {                                       \
        return marshal::host::replace(address, *address == T(expected) ? T(value) : *address); \
    }
MARSHAL_COMPARE_AND_SWAP(atomicCAS)
MARSHAL_COMPARE_AND_SWAP(atomicCAS_block)
MARSHAL_COMPARE_AND_SWAP(atomicCAS_system)

inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}

#define MARSHAL_LOAD(name) template <class T> T name(const T* address) { return *address; }
MARSHAL_LOAD(__ldg) MARSHAL_LOAD(__ldca) MARSHAL_LOAD(__ldcg) MARSHAL_LOAD(__ldcs) MARSHAL_LOAD(__ldcv) MARSHAL_LOAD(__ldlu)

#define MARSHAL_STORE(name) template <class T, class Value> void name(T* address, Value value) { *address = value; }
MARSHAL_STORE(__stcg) MARSHAL_STORE(__stcs) MARSHAL_STORE(__stwb) MARSHAL_STORE(__stwt)

// Nanoseconds stand for cycles.
MARSHAL_BUILTIN long long clock64() {
    timespec now;
    timespec_get(&now, TIME_UTC);
    return now.tv_sec * 1'000'000'000LL + now.tv_nsec;
}
