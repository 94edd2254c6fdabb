// Says why a type that the user wrote is not the one that Rust expects.

#ifndef MARSHAL_MISMATCH_CUH
#define MARSHAL_MISMATCH_CUH

namespace marshal::compare {

// MARSHAL_COMPARE has a message for each, by its number.
enum Reason { NoReason, OtherKind, OtherSize, OtherSign, OtherLength, StricterAlignment, NotConst };

template <Reason Value> struct Because { static constexpr Reason value = Value; };

template <class T_> constexpr bool is_real = Same<T_, float>::value || Same<T_, double>::value;

// For types that are not alike.
template <class Theirs, class Ours, bool Member> struct Why;

template <class Theirs, class Ours, bool Member>
constexpr Reason why = Why<typename Bare<Theirs>::type, typename Bare<Ours>::type, Member>::value;

template <class Theirs, class Ours, bool Member>
struct Why : Because<Layout<Theirs>::size == 0 ? OtherKind
                     : Layout<Theirs>::size == Layout<Ours>::size
                         ? (integer<Theirs> != 0 && integer<Ours> != 0 ? OtherSign : OtherKind)
                     : (is_whole<Theirs> && is_whole<Ours>) || (is_real<Theirs> && is_real<Ours>) ||
                             (is_record<Theirs> && (Member || is_record<Ours>))
                         ? OtherSize
                         : OtherKind> {};

template <class Theirs, class Ours, bool Member>
struct Why<Theirs*, Ours*, Member>
    : Because<alike<Theirs, Ours, Member> ? StricterAlignment : why<Theirs, Ours, Member>> {};

template <class Theirs, Size M_, class Element, Size N_, bool Member>
struct Why<Theirs[M_], Array<Element, N_>, Member> : Because<M_ != N_ ? OtherLength : why<Theirs, Element, Member>> {};

// `Unwrapped` is `Ours` with each transparent wrapper replaced by its field. Either may match.
template <class Theirs, class Ours, class Unwrapped, bool Member>
constexpr Reason mismatch =
    alike<Theirs, Ours, Member> || alike<Theirs, Unwrapped, Member> ? NoReason : why<Theirs, Unwrapped, Member>;

// What MARSHAL_COMPARE takes. The user's macros can have any name without this prefix.
template <class Theirs, class Ours, Reason Value>
struct Verdict {
    using marshal_theirs = Theirs;
    using marshal_ours = Ours;
    static constexpr int marshal_reason = Value;
};

// A member of `Whole` that Rust aligns to `Align_`. Only a packed struct is less aligned than its member.
template <class Theirs, class Whole, Size Align_, class Ours, class Unwrapped = Ours>
struct OfMember : Verdict<Theirs, Ours,
                          mismatch<Theirs, Ours, Unwrapped, true> != NoReason ? mismatch<Theirs, Ours, Unwrapped, true>
                          : (alignof(Theirs) > Align_ && alignof(Whole) >= alignof(Theirs)) ? StricterAlignment
                                                                                            : NoReason> {};

template <class Theirs, class Ours, class Unwrapped = Ours>
struct OfValue : Verdict<Theirs, Ours, mismatch<Theirs, Ours, Unwrapped, false>> {};

// A parameter may add a `const` to what it points to, but not drop one.
template <class Theirs, class Ours> constexpr bool drops_const = false;
template <class Theirs, class Ours> constexpr bool drops_const<Theirs*, const Ours*> = !Same<Theirs, const Theirs>::value;

template <class Kernel, int Index, class Ours, class Unwrapped = Ours>
struct OfParameter : Verdict<Ours, Ours, NoReason> {};
template <class First, class... Rest, class Ours, class Unwrapped>
struct OfParameter<void (*)(First, Rest...), 0, Ours, Unwrapped>
    : Verdict<First, Ours,
              mismatch<First, Ours, Unwrapped, false> != NoReason ? mismatch<First, Ours, Unwrapped, false>
              : drops_const<typename Bare<First>::type, Ours>     ? NotConst
                                                                  : NoReason> {};
template <class First, class... Rest, int Index, class Ours, class Unwrapped>
struct OfParameter<void (*)(First, Rest...), Index, Ours, Unwrapped>
    : OfParameter<void (*)(Rest...), Index - 1, Ours, Unwrapped> {};

}  // namespace marshal::compare

// A message cannot hold a type's name, but every compiler lists the arguments of the template in
// which an assertion fails. So each comparison gets a template of its own. `verdict` is in parentheses.
#define MARSHAL_UNWRAP(...) __VA_ARGS__
#define MARSHAL_COMPARE(number, verdict, message, subject)                                           \
    template <class InCpp, class InRust, int marshal_reason>                                         \
    struct marshal_check_##number {                                                                  \
        static_assert(marshal_reason != 1, message ", but C++ has another kind of type");            \
        static_assert(marshal_reason != 2, message ", but " subject " has another size");            \
        static_assert(marshal_reason != 3, message ", but " subject " differs in signedness");       \
        static_assert(marshal_reason != 4, message ", but " subject " has another length");          \
        static_assert(marshal_reason != 5, message ", but " subject " needs a stricter alignment");  \
        static_assert(marshal_reason != 6, message ", but " subject " is not const");                \
    };                                                                                               \
    template struct marshal_check_##number<MARSHAL_UNWRAP verdict::marshal_theirs,                   \
                                           MARSHAL_UNWRAP verdict::marshal_ours,                     \
                                           MARSHAL_UNWRAP verdict::marshal_reason>;

#endif
