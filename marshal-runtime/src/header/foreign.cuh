// What the other headers need to speak of types that the user has declared.

#ifndef MARSHAL_FOREIGN_CUH
#define MARSHAL_FOREIGN_CUH

namespace marshal {

// A column of #[device(unsafe(opaque))] members is made of these.
template <Size Bytes_, Size Align_>
struct alignas(Align_) Opaque {
    unsigned char bytes[Bytes_];
};

namespace compare {

// Both are 0 for void, a function and an incomplete type.
template <class T_, class = void> struct Layout { static constexpr Size size = 0, align = 0; };
template <class T_> struct Layout<T_, decltype(void(sizeof(T_)))> {
    static constexpr Size size = sizeof(T_), align = alignof(T_);
};

// The type that a transparent wrapper's columns are declared for. A typedef of its field's type has
// that type's columns already, so then it is one that nothing uses.
template <class Theirs, class Field, bool IsOneColumn, Size Id_, bool = IsOneColumn && !__is_class(Theirs)>
struct ColumnsOf { using type = Theirs; };
template <class Theirs, class Field, bool IsOneColumn, Size Id_>
struct ColumnsOf<Theirs, Field, IsOneColumn, Id_, true> { struct type; };
template <class Field, bool IsOneColumn, Size Id_>
struct ColumnsOf<Field, Field, IsOneColumn, Id_, false> { struct type; };

}  // namespace compare
}  // namespace marshal

#endif
