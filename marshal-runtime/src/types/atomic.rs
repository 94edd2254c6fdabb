//! The atomic integers and `AtomicBool`, as what they hold.

use std::mem::MaybeUninit;
use std::sync::atomic::{self, Ordering};

use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::Type;

macro_rules! atomics {
    ($($atomic:ident: $value:ident,)*) => {$(
        // SAFETY: another thread may be changing it, so it does not pack as it is. Zeros are valid for it as for its
        // value, `marshal_placeholder` writes them, and unpacking a scalar leaves no borrow.
        unsafe impl Element for atomic::$atomic {
            const MARSHAL_TYPE: &'static Type = $value::MARSHAL_TYPE;
            const MARSHAL_ZERO_IS_VALID: bool = true;

            type MarshalShape = ();
            type DevicePath = At<$value>;
            type MarshalColumns = At<[$value]>;

            #[inline(always)]
            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                sink.temporary(slot, this.load(Ordering::Relaxed))
            }

            #[inline(always)]
            fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                $value::marshal_unpack(this.get_mut(), source, reader)
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                place.write(Self::default());
            }
        }
    )*};
}

atomics! {
    AtomicBool: bool,
    AtomicI8: i8,
    AtomicU8: u8,
    AtomicI16: i16,
    AtomicU16: u16,
    AtomicI32: i32,
    AtomicU32: u32,
    AtomicI64: i64,
    AtomicU64: u64,
    AtomicIsize: isize,
    AtomicUsize: usize,
}
