//! What the derive does, for structs of other crates whose fields are public.

/// `$name` is a [`Name`](crate::layout::Name), and `$align` the least alignment. Every field of the struct
/// must be listed, or the impl is unsound.
macro_rules! record {
    (
        [$($T:ident),* $(; $($others:tt)*)?] $record:ty, $name:expr, $align:expr,
        { $($index:tt $field:tt $accessor:ident: $F:ty),+ }
    ) => {
        const _: () = {
            use std::mem::{MaybeUninit, offset_of};

            use $crate::error::BoxedResult;
            use $crate::image::route::{At, Table, Turn, turn};
            use $crate::image::unpack::{Placeholders, DropStack, Reader, placeholder};
            use $crate::image::{Element, Sink, Slot, Source};
            use $crate::layout::{HostLayout, Member, Type};

            // SAFETY: all fields are listed. Each constant requires the same of every field, and
            // `is_image_of` also compares the offsets and rules out padding. `marshal_placeholder` writes
            // every field. A flat struct has only flat fields, and unpacks only those.
            unsafe impl<$($T: Element,)* $($($others)*)?> Element for $record {
                const MARSHAL_TYPE: &'static Type = &Type::record(
                    $name,
                    const { &Member::place([$(Member::new(stringify!($field), None, <$F>::MARSHAL_TYPE)),+]) },
                    $align,
                );
                const MARSHAL_HOST_LAYOUT: &'static HostLayout =
                    &HostLayout::Struct(size_of::<Self>(), &[$((offset_of!(Self, $field), <$F>::MARSHAL_HOST_LAYOUT)),+]);
                const MARSHAL_PACKS_AS_IS: bool = Self::MARSHAL_HOST_LAYOUT.is_image_of(Self::MARSHAL_TYPE);
                const MARSHAL_ZERO_IS_VALID: bool = $(<$F>::MARSHAL_ZERO_IS_VALID)&&+;

                type MarshalShape = ($(<$F as Element>::MarshalShape,)+);
                type DevicePath = At<Self>;
                type MarshalColumns = Table<Self>;

                #[inline(always)]
                fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                    $(<$F>::marshal_pack_member(&this.$field, const { Self::MARSHAL_TYPE.members() }, $index, slot, sink)?;)+
                    Ok(())
                }

                #[inline(always)]
                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    $(<$F>::marshal_unpack_member(&mut this.$field, const { Self::MARSHAL_TYPE.members() }, $index, source, reader)?;)+
                    Ok(())
                }

                #[inline]
                fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
                    // SAFETY: each field lies in `place`, and they are borrowed one after another.
                    $(<$F>::marshal_placeholder(unsafe { placeholder::part(&raw mut (*place.as_mut_ptr()).$field) }, placeholders);)+
                }

                fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                    $(<$F>::marshal_detach_children(&mut this.$field, drop_stack);)+
                }
            }

            #[allow(dead_code, reason = "some records are only used inside")]
            impl<$($T: Element,)* $($($others)*)?> At<$record> {
                $(pub fn $accessor(&self) -> <$F as Element>::DevicePath {
                    turn(self, Turn::Member($index))
                })+
            }

            #[allow(dead_code, reason = "as above")]
            impl<$($T: Element,)* $($($others)*)?> Table<$record> {
                $(pub fn $accessor(&self) -> <$F as Element>::MarshalColumns {
                    turn(self, Turn::Member($index))
                })+
            }
        };
    };
}

/// The name of a template in the hand-written headers, with these type arguments.
macro_rules! builtin {
    ($ident:literal $(, $T:ty)*) => {
        $crate::layout::Name::builtin::<Self>(
            $ident,
            const { &[$($crate::layout::Argument::Type($crate::image::type_of::<$T>)),*] },
        )
    };
}

pub(super) use {builtin, record};
