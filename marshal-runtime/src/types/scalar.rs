//! Numbers, `bool` and `char`.

use crate::error::Walk;
use crate::image::route::At;
use crate::image::{Element, Reader, Sink, Slot, Source};
use crate::layout::Type;

/// A scalar is stored as the number `$bits`, and `$check` takes that back.
macro_rules! scalar {
    ($rust:ident as $bits:ty, $cpp:literal, any_bits: $any_bits:literal, $check:expr) => {
        // SAFETY: a scalar has no padding and may be zero; only numbers claim that any bits are valid.
        unsafe impl Element for $rust {
            const DEVICE_TYPE: &'static Type = &Type::scalar(size_of::<Self>(), stringify!($rust), $cpp);
            const PACKS_AS_IS: bool = $any_bits;
            const ZERO_IS_VALID: bool = true;

            type DeviceShape = ();
            type DevicePath = At<Self>;
            type DeviceColumns = At<[Self]>;

            #[inline(always)]
            fn pack<'v, S: Sink<'v>>(this: &Self, slot: &Slot, sink: &mut S) -> Walk {
                sink.put(slot.offset, bytemuck::bytes_of(this));
                Ok(())
            }

            #[inline(always)]
            fn unpack(this: &mut Self, source: &Source, reader: &mut Reader) -> Walk {
                let bits: $bits = bytemuck::pod_read_unaligned(source.bytes);
                *this = $check(bits).ok_or_else(|| {
                    reader
                        .refuse(source, format!("it is {bits}, which is not a valid `{}`", stringify!($rust)))
                })?;
                Ok(())
            }

            #[inline(always)]
            fn blank(_: u32) -> Option<Self> {
                Some(Self::default())
            }
        }
    };
}

macro_rules! numbers {
    ($($rust:ident => $cpp:literal,)*) => {
        $(scalar!($rust as $rust, $cpp, any_bits: true, Some);)*
    };
}

numbers! {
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
    f32 => "float",
    f64 => "double",
}

scalar!(bool as u8, "bool", any_bits: false, |bits| (bits <= 1).then_some(bits == 1));
scalar!(char as u32, "char32_t", any_bits: false, char::from_u32);
