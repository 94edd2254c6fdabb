// CUDA's integer intrinsics.

template <class A, class B>
auto min(A a, B b) -> decltype(a + b) { return b < a || a != a ? b : a; }
template <class A, class B>
auto max(A a, B b) -> decltype(a + b) { return b > a || a != a ? b : a; }

#define MARSHAL_BOUNDS(prefix, T)                                      \
    MARSHAL_BUILTIN T prefix##min(T a, T b) { return b < a ? b : a; } \
    MARSHAL_BUILTIN T prefix##max(T a, T b) { return b > a ? b : a; }
MARSHAL_BOUNDS(u, unsigned)
MARSHAL_BOUNDS(ll, long long)
MARSHAL_BOUNDS(ull, unsigned long long)

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
MARSHAL_BUILTIN int __ffsll(long long x) { return __builtin_ffsll(x); }
MARSHAL_BUILTIN int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }

MARSHAL_BUILTIN unsigned long long __brevll(unsigned long long x) {
    x = (x & 0x5555555555555555) << 1 | (x >> 1 & 0x5555555555555555);
    x = (x & 0x3333333333333333) << 2 | (x >> 2 & 0x3333333333333333);
    return __builtin_bswap64((x & 0x0f0f0f0f0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f0f0f0f0f));
}
MARSHAL_BUILTIN unsigned __brev(unsigned x) { return __brevll(x) >> 32; }

// The position of the `offset`th set bit from `base` on, downwards if it is negative.
MARSHAL_BUILTIN unsigned __fns(unsigned mask, unsigned base, int offset) {
    if (offset == 0) return mask >> base & 1 ? base : ~0u;
    const int step = offset < 0 ? -1 : 1;
    for (; base < 32; base += step)
        if (mask >> base & 1 && (offset -= step) == 0) return base;
    return ~0u;
}

MARSHAL_BUILTIN unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
    const unsigned long long bytes = (unsigned long long)high << 32 | low;
    unsigned result = 0;
    for (int at = 0; at < 4; at++) result |= (bytes >> 8 * (selector >> 4 * at & 7) & 0xff) << 8 * at;
    return result;
}

#define MARSHAL_FUNNEL_SHIFTS(suffix, bits)                                                      \
    MARSHAL_BUILTIN unsigned __funnelshift_l##suffix(unsigned low, unsigned high, unsigned by) { \
        return ((unsigned long long)high << 32 | low) << (bits) >> 32;                           \
    }                                                                                            \
    MARSHAL_BUILTIN unsigned __funnelshift_r##suffix(unsigned low, unsigned high, unsigned by) { \
        return ((unsigned long long)high << 32 | low) >> (bits);                                 \
    }
MARSHAL_FUNNEL_SHIFTS(, by & 31)
MARSHAL_FUNNEL_SHIFTS(c, by < 32 ? by : 32)

MARSHAL_BUILTIN int __mul24(int a, int b) { return (long long)(int(unsigned(a) << 8) >> 8) * (int(unsigned(b) << 8) >> 8); }
MARSHAL_BUILTIN unsigned __umul24(unsigned a, unsigned b) { return (a & 0xffffff) * (b & 0xffffff); }
MARSHAL_BUILTIN int __mulhi(int a, int b) { return (long long)a * b >> 32; }
MARSHAL_BUILTIN unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
MARSHAL_BUILTIN long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
MARSHAL_BUILTIN unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }
MARSHAL_BUILTIN int __hadd(int a, int b) { return ((long long)a + b) >> 1; }
MARSHAL_BUILTIN int __rhadd(int a, int b) { return ((long long)a + b + 1) >> 1; }
MARSHAL_BUILTIN unsigned __uhadd(unsigned a, unsigned b) { return ((long long)a + b) >> 1; }
MARSHAL_BUILTIN unsigned __urhadd(unsigned a, unsigned b) { return ((long long)a + b + 1) >> 1; }
MARSHAL_BUILTIN unsigned __sad(int a, int b, unsigned sum) { return sum + __builtin_llabs((long long)a - b); }
MARSHAL_BUILTIN unsigned __usad(unsigned a, unsigned b, unsigned sum) { return sum + (a < b ? b - a : a - b); }

// Words as two or four small numbers.

namespace marshal::host {

template <class Part, class Word>
long long part(Word word, unsigned index) { return load<Part>((const char*)&word + index * sizeof(Part)); }

template <class Part>
long long saturated(long long value) {
    constexpr long long count = 1 << 8 * sizeof(Part), least = Part(-1) < 0 ? -count / 2 : 0;
    return value < least ? least : value < least + count ? value : least + count - 1;
}

template <class Part, class Operation>
unsigned by_parts(unsigned a, unsigned b, Operation operation) {
    Part parts[4 / sizeof(Part)];
    for (unsigned at = 0; at < 4 / sizeof(Part); at++) parts[at] = operation(part<Part>(a, at), part<Part>(b, at));
    return load<unsigned>(parts);
}

// Adds the products of the parts of `a` and as many bytes of `b`, from byte `first` on.
template <class Part, class Byte, class A, class B>
unsigned dot(A a, B b, unsigned first, unsigned sum) {
    for (unsigned at = 0; at < 4 / sizeof(Part); at++) sum += part<Part>(a, at) * part<Byte>(b, first + at);
    return sum;
}

}  // namespace marshal::host

#define MARSHAL_DOTS(Sum, Wide, Narrow, Short, Byte)                                                                      \
    MARSHAL_BUILTIN Sum __dp4a(Narrow a, Narrow b, Sum sum) { return marshal::host::dot<Byte, Byte>(a, b, 0, sum); }      \
    MARSHAL_BUILTIN Sum __dp2a_lo(Wide a, Narrow b, Sum sum) { return marshal::host::dot<Short, Byte>(a, b, 0, sum); }    \
    MARSHAL_BUILTIN Sum __dp2a_hi(Wide a, Narrow b, Sum sum) { return marshal::host::dot<Short, Byte>(a, b, 2, sum); }
MARSHAL_DOTS(int, int, int, short, signed char)
MARSHAL_DOTS(int, short2, char4, short, signed char)
MARSHAL_DOTS(unsigned, unsigned, unsigned, unsigned short, unsigned char)
MARSHAL_DOTS(unsigned, ushort2, uchar4, unsigned short, unsigned char)

#define MARSHAL_PARTS_AS(name, Part, result, ...)                                                                  \
    MARSHAL_BUILTIN unsigned name(unsigned first, unsigned second __VA_ARGS__) {                                   \
        using P = Part;                                                                                            \
        return marshal::host::by_parts<P>(first, second, [](long long a, long long b) { return result; });         \
    }
#define MARSHAL_PARTS(name, sign, result, ...) \
    MARSHAL_PARTS_AS(name##2, sign short, result, __VA_ARGS__) MARSHAL_PARTS_AS(name##4, sign char, result, __VA_ARGS__)
#define MARSHAL_EITHER_SIGN(name, result) MARSHAL_PARTS(name##s, signed, result) MARSHAL_PARTS(name##u, unsigned, result)
MARSHAL_PARTS(__vabs, signed, a < 0 ? -a : a, = 0)
MARSHAL_PARTS(__vabsss, signed, marshal::host::saturated<P>(a < 0 ? -a : a), = 0)
MARSHAL_PARTS(__vneg, signed, -a, = 0)
MARSHAL_PARTS(__vnegss, signed, marshal::host::saturated<P>(-a), = 0)
MARSHAL_PARTS(__vadd, signed, a + b)
MARSHAL_PARTS(__vsub, signed, a - b)
MARSHAL_PARTS(__vaddss, signed, marshal::host::saturated<P>(a + b))
MARSHAL_PARTS(__vsubss, signed, marshal::host::saturated<P>(a - b))
MARSHAL_PARTS(__vaddus, unsigned, marshal::host::saturated<P>(a + b))
MARSHAL_PARTS(__vsubus, unsigned, marshal::host::saturated<P>(a - b))
MARSHAL_PARTS(__vhaddu, unsigned, (a + b) >> 1)
MARSHAL_PARTS(__vcmpeq, signed, -(a == b))
MARSHAL_PARTS(__vcmpne, signed, -(a != b))
MARSHAL_PARTS(__vseteq, signed, a == b)
MARSHAL_PARTS(__vsetne, signed, a != b)
MARSHAL_EITHER_SIGN(__vabsdiff, a < b ? b - a : a - b)
MARSHAL_EITHER_SIGN(__vavg, (a + b + (a + b >= 0)) >> 1)
MARSHAL_EITHER_SIGN(__vmin, a < b ? a : b)
MARSHAL_EITHER_SIGN(__vmax, a < b ? b : a)
#define MARSHAL_ORDER(name, holds) MARSHAL_EITHER_SIGN(__vcmp##name, -(holds)) MARSHAL_EITHER_SIGN(__vset##name, holds)
MARSHAL_ORDER(lt, a < b) MARSHAL_ORDER(le, a <= b) MARSHAL_ORDER(gt, a > b) MARSHAL_ORDER(ge, a >= b)

#define MARSHAL_SUM_OF_DIFFERENCES(suffix, Part)                                                   \
    MARSHAL_BUILTIN unsigned __vsad##suffix(unsigned a, unsigned b) {                              \
        return marshal::host::dot<Part, char>(__vabsdiff##suffix(a, b), 0x01010101, 0, 0);         \
    }
MARSHAL_SUM_OF_DIFFERENCES(s2, unsigned short) MARSHAL_SUM_OF_DIFFERENCES(u2, unsigned short)
MARSHAL_SUM_OF_DIFFERENCES(s4, unsigned char) MARSHAL_SUM_OF_DIFFERENCES(u4, unsigned char)
