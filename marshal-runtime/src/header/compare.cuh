// Compares a type that the user wrote with the one that Rust expects.

#ifndef MARSHAL_COMPARE_CUH
#define MARSHAL_COMPARE_CUH

struct __half;
struct __nv_bfloat16;

namespace marshal::compare {

template <bool Value> struct Answer { static constexpr bool value = Value; };
template <class T_> struct Is { using type = T_; };

template <class A_, class B_> struct Same : Answer<false> {};
template <class A_> struct Same<A_, A_> : Answer<true> {};

template <class T_> struct Bare : Is<T_> {};
template <class T_> struct Bare<const T_> : Bare<T_> {};
template <class T_> struct Bare<volatile T_> : Bare<T_> {};
template <class T_> struct Bare<const volatile T_> : Bare<T_> {};
template <class T_> struct Bare<T_* __restrict__> : Is<T_*> {};

// Spellings of one number have one code: its size, negative if signed. Anything else has 0.
template <class T_> constexpr int integer = 0;
template <> inline constexpr int integer<char> = 1;
template <> inline constexpr int integer<signed char> = 1;
template <> inline constexpr int integer<unsigned char> = 1;
template <> inline constexpr int integer<short> = -2;
template <> inline constexpr int integer<unsigned short> = 2;
template <> inline constexpr int integer<int> = -4;
template <> inline constexpr int integer<unsigned> = 4;
template <> inline constexpr int integer<char32_t> = 4;
template <> inline constexpr int integer<long> = -int(sizeof(long));
template <> inline constexpr int integer<unsigned long> = sizeof(long);
template <> inline constexpr int integer<long long> = -8;
template <> inline constexpr int integer<unsigned long long> = 8;

template <class T_> constexpr bool is_record = __is_class(T_) || __is_union(T_);
template <class T_> constexpr bool is_whole = __is_enum(T_) || integer<T_> != 0;

// `Member` is true for the members of the user's own structs. There a class or enum that Rust
// knows nothing about may stand for anything of its size.
template <class Theirs, class Ours, bool Member> struct Alike;

template <class Theirs, class Ours, bool Member>
constexpr bool alike = Alike<typename Bare<Theirs>::type, typename Bare<Ours>::type, Member>::value;

// Instances of one template whose arguments are alike, as Span<size_t> and Span<unsigned long long> are.
template <class... All> struct List;
template <class Theirs, class Ours> struct Arguments : Same<Theirs, Ours> {};
template <class Theirs, class... TheirRest, class Ours, class... OurRest>
struct Arguments<List<Theirs, TheirRest...>, List<Ours, OurRest...>>
    : Answer<alike<Theirs*, Ours*, false> && Arguments<List<TheirRest...>, List<OurRest...>>::value> {};

template <class Theirs, class Ours> struct Instances : Answer<false> {};
template <template <class...> class Template, class... Theirs, class... Ours>
struct Instances<Template<Theirs...>, Template<Ours...>> : Arguments<List<Theirs...>, List<Ours...>> {};

template <class Theirs, class Ours, bool Member>
struct Alike : Answer<Same<Theirs, Ours>::value ||
                      (Instances<Theirs, Ours>::value && Layout<Theirs>::size == Layout<Ours>::size) ||
                      (integer<Theirs> != 0 && integer<Theirs> == integer<Ours>) ||
                      (Member && Layout<Theirs>::size == Layout<Ours>::size &&
                       (is_record<Theirs> || (__is_enum(Theirs) && is_whole<Ours>) ||
                        (is_whole<Theirs> && __is_enum(Ours))))> {};

template <class Theirs, class Ours, bool Member>
struct Alike<Theirs*, Ours*, Member>
    : Answer<alike<Theirs, Ours, Member> && Layout<Theirs>::align <= Layout<Ours>::align> {};

template <class Ours> struct Alike<void*, Ours*, true> : Answer<true> {};
template <class Ours> struct Alike<const void*, Ours*, true> : Answer<true> {};

// The 16-bit floats of cuda_fp16.h and cuda_bf16.h are classes, and have the same bits as ours.
template <class Theirs, bool Member>
struct Alike<Theirs, Half, Member>
    : Answer<Same<Theirs, Half>::value || Same<Theirs, ::__half>::value ||
             (Member && is_record<Theirs> && Layout<Theirs>::size == 2)> {};
template <class Theirs, bool Member>
struct Alike<Theirs, BFloat16, Member>
    : Answer<Same<Theirs, BFloat16>::value || Same<Theirs, ::__nv_bfloat16>::value ||
             (Member && is_record<Theirs> && Layout<Theirs>::size == 2)> {};

// A vector type such as float4 stands for an array of its components.
template <class Theirs, class Element, bool Member, class = void>
struct Components : Answer<Member && is_record<Theirs>> {};
template <class Theirs, class Element, bool Member>
struct Components<Theirs, Element, Member, decltype(void(sizeof(Theirs::x)))>
    : Answer<alike<decltype(Theirs::x), Element, Member>> {};

template <class Theirs, class Element, Size N_, bool Member>
struct Alike<Theirs, Array<Element, N_>, Member>
    : Answer<Same<Theirs, Array<Element, N_>>::value ||
             (Layout<Theirs>::size == N_ * sizeof(Element) && Components<Theirs, Element, Member>::value)> {};

template <class Theirs, Size M_, class Element, Size N_, bool Member>
struct Alike<Theirs[M_], Array<Element, N_>, Member> : Answer<M_ == N_ && alike<Theirs, Element, Member>> {};

// A complex number is also cuComplex, fftw_complex, or a class such as thrust::complex.
template <class Theirs, class Part, class = void> struct Parts : Components<Theirs, Part, false> {};
template <class Theirs, class Part>
struct Parts<Theirs, Part, decltype(void(sizeof(typename Theirs::value_type)))>
    : Answer<alike<typename Theirs::value_type, Part, false>> {};
template <class Theirs, class Part> struct Parts<Theirs[2], Part, void> : Answer<alike<Theirs, Part, false>> {};

template <class Theirs, class Part, bool Member>
struct Alike<Theirs, Complex<Part>, Member>
    : Answer<Same<Theirs, Complex<Part>>::value ||
             (Layout<Theirs>::size == 2 * sizeof(Part) && ((Member && is_record<Theirs>) || Parts<Theirs, Part>::value))> {};

template <class Kernel> constexpr int parameter_count = -1;
template <class... All> constexpr int parameter_count<void (*)(All...)> = sizeof...(All);

}  // namespace marshal::compare

#endif
