//! Numbers, `bool` and `char`.

use std::num::NonZero;

/// A scalar is stored as the number `$bits`. `$check` converts that back, or gives `None` if it is invalid.
macro_rules! scalar {
    (
        $rust:ty as $bits:ty, $description:expr,
        layout: $layout:ident, zero: $zero:literal, placeholder: $placeholder:expr, $check:expr
    ) => {
        const _: () = {
            use std::mem::MaybeUninit;

            use $crate::error::BoxedResult;
            use $crate::image::route::At;
            use $crate::image::unpack::{Placeholders, Reader};
            use $crate::image::{Element, Sink, Slot, Source};
            use $crate::layout::{HostLayout, Type};

            // SAFETY: a scalar has no padding, and each use of the macro states which bits
            // are valid. `marshal_placeholder` writes `$placeholder`, and `marshal_unpack` uses the reader
            // only for errors.
            unsafe impl Element for $rust {
                const MARSHAL_TYPE: &'static Type = $description;
                const MARSHAL_PACKS_AS_IS: bool = matches!(HostLayout::$layout, HostLayout::AsIs);
                const MARSHAL_HOST_LAYOUT: &'static HostLayout = &HostLayout::$layout;
                const MARSHAL_ZERO_IS_VALID: bool = $zero;

                type MarshalShape = ();
                type DevicePath = At<Self>;
                type MarshalColumns = At<[Self]>;

                #[inline(always)]
                fn marshal_pack<'v, S: Sink<'v>>(this: &Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                    sink.put(slot.offset, bytemuck::bytes_of(this));
                    Ok(())
                }

                #[inline(always)]
                fn marshal_unpack(this: &mut Self, source: &Source, reader: &mut Reader) -> BoxedResult {
                    let bits: $bits = bytemuck::pod_read_unaligned(source.bytes);
                    *this = $check(bits).ok_or_else(|| {
                        reader.refuse(
                            source,
                            format!(
                                "it is {bits}, which is not a valid `{}`",
                                stringify!($rust).replace(' ', "")
                            ),
                        )
                    })?;
                    Ok(())
                }

                #[inline(always)]
                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write($placeholder);
                }
            }
        };
    };
}

macro_rules! numbers {
    ($($rust:ident => $cpp:literal,)*) => {$(
        $crate::types::scalar::scalar!(
            $rust as $rust, &Type::scalar(size_of::<Self>(), stringify!($rust), $cpp),
            layout: AsIs, zero: true, placeholder: Self::default(), Some
        );
    )*};
}

#[cfg(feature = "half")]
pub(super) use numbers;
pub(super) use scalar;

macro_rules! integers {
    ($($rust:ident => $cpp:literal,)*) => {$(
        numbers!($rust => $cpp,);
        scalar!(
            NonZero<$rust> as $rust, $rust::MARSHAL_TYPE,
            layout: Other, zero: false, placeholder: Self::MIN, NonZero::new
        );
    )*};
}

integers! {
    i8 => "signed char",
    u8 => "unsigned char",
    i16 => "short",
    u16 => "unsigned short",
    i32 => "int",
    u32 => "unsigned int",
    i64 => "long long",
    u64 => "unsigned long long",
    isize => "long long",
    usize => "unsigned long long",
    i128 => "::marshal::I128",
    u128 => "::marshal::U128",
}

numbers! {
    f32 => "float",
    f64 => "double",
}

scalar!(
    bool as u8, &Type::scalar(1, "bool", "bool"),
    layout: Bool, zero: true, placeholder: false, |bits| (bits <= 1).then_some(bits == 1)
);
scalar!(
    char as u32, &Type::scalar(4, "char", "char32_t"),
    layout: Other, zero: true, placeholder: '\0', char::from_u32
);
