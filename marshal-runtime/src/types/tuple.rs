//! Tuples: structs with the members `_0`, `_1` and so on.

use crate::error::Walk;
use crate::image::route::{At, Path, Table, Turn};
use crate::image::{Element, Reader, Sink, Slot, Source, type_of};
use crate::layout::{Argument, Member, Name, Type};

macro_rules! tuple {
    ($($T:ident $index:tt $accessor:ident),+) => {
        // SAFETY: a tuple is its members and padding, so zeros are valid if they are for every member.
        unsafe impl<$($T: Element),+> Element for ($($T,)+) {
            const DEVICE_TYPE: &'static Type = &Type::record(
                Name {
                    ident: "Tuple",
                    arguments: const { &[$(Argument::Type(type_of::<$T>)),+] },
                    rust: std::any::type_name::<Self>,
                    ..Name::NONE
                },
                const { &Member::place([$(Member::new(stringify!($index), None, $T::DEVICE_TYPE)),+]) },
                1,
            );
            const ZERO_IS_VALID: bool = $($T::ZERO_IS_VALID)&&+;

            type DeviceShape = ($($T::DeviceShape,)+);
            type DevicePath = At<Self>;
            type DeviceColumns = Table<Self>;

            #[inline(always)]
            fn pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> Walk {
                $($T::pack(&this.$index, &slot.member(const { Self::DEVICE_TYPE.members()[$index] }), sink)?;)+
                Ok(())
            }

            #[inline(always)]
            fn unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> Walk {
                $($T::unpack(&mut this.$index, &source.member(const { Self::DEVICE_TYPE.members()[$index] }), reader)?;)+
                Ok(())
            }

            #[inline]
            fn blank(enums: u32) -> Option<Self> {
                Some(($($T::blank(enums)?,)+))
            }
        }

        impl<$($T: Element),+> At<($($T,)+)> {
            $(pub fn $accessor(&self) -> $T::DevicePath {
                Path::turn(self, Turn::Member($index))
            })+
        }

        impl<$($T: Element),+> Table<($($T,)+)> {
            $(pub fn $accessor(&self) -> $T::DeviceColumns {
                Path::turn(self, Turn::Member($index))
            })+
        }
    };
}

tuple!(A 0 _0);
tuple!(A 0 _0, B 1 _1);
tuple!(A 0 _0, B 1 _1, C 2 _2);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6, H 7 _7);
