//! `Option<T>`: a nullable pointer if `T` is a `Box` or another non-null pointer, else a flag and a value.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use super::encoding::{Each, Encoding, Plain};
use crate::error::BoxedResult;
use crate::image::route::{At, Turn, turn};
use crate::image::unpack::placeholder::moving;
use crate::image::unpack::{DropStack, Placeholders, Reader, dismantle};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Kind, Type};

const fn has_flag<T: Element>() -> bool {
    matches!(Option::<T>::MARSHAL_TYPE.kind, Kind::Optional(_))
}

const fn value_offset<T: Element>() -> usize {
    if has_flag::<T>() { T::MARSHAL_TYPE.align } else { 0 }
}

/// The stand-in for an option whose value `E` encodes. Rust does not promise that two options have one layout.
#[repr(transparent)]
pub struct Optional<T, E>(Option<T>, PhantomData<fn() -> E>);

// SAFETY: `Optional` is a transparent option.
unsafe impl<T: Send + Sync, E: Encoding<T>> Encoding<Option<T>> for Each<E> {
    type StandIn = Optional<T, E>;
    type Stored = Option<E::Stored>;
    const FITS: bool = E::FITS;
}

/// `$this` binds the option in a `$ty`, and `$value` is the stand-in that `$encoding` has for a `T`.
macro_rules! option {
    ([$($generics:tt)*] $ty:ty, $encoding:ty => $value:ty, stored: $stored:ty, |$this:ident| $pattern:pat, $none:expr) => {
        // SAFETY: both constants are false, and `marshal_placeholder` writes `None`. The option is flat only if its value
        // is, and only the value's `marshal_unpack` can leave a borrow with the reader.
        unsafe impl<$($generics)*> Element for $ty {
            const MARSHAL_TYPE: &'static Type = &Type::option(<$value>::MARSHAL_TYPE).moved_as::<Self>();

            type MarshalShape = <$value as Element>::MarshalShape;
            type DevicePath = At<Option<$stored>>;
            type MarshalColumns = At<[Option<$stored>]>;

            #[inline(always)]
            fn marshal_pack<'v, S: Sink<'v>>($pattern: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                let Some(value) = $this else { return Ok(()) };
                if const { has_flag::<$value>() } {
                    bool::marshal_pack(&true, slot, sink)?;
                }
                <$value>::marshal_pack(<$encoding>::cast(value), &slot.inner(const { value_offset::<$value>() }), sink)
            }

            #[inline(always)]
            fn marshal_unpack<'v>($pattern: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                let present = match source.bytes[0] {
                    _ if const { !has_flag::<$value>() } => source.word(0) != 0,
                    flag @ 0..=1 => flag == 1,
                    flag => {
                        return Err(
                            reader.refuse(source, format!("its `has_value` is {flag}, which is not a valid `bool`"))
                        );
                    }
                };
                if present && $this.is_none() {
                    reader.create(source, <$value>::MARSHAL_TYPE, |placeholders| {
                        moving::<T, _>(|| *$this = Some(<$encoding>::placeholder(placeholders)))
                    })?;
                } else if !present && $this.is_some() {
                    dismantle(<$encoding>::cast_slice_mut($this.as_mut_slice()), &mut reader.placeholders);
                    moving::<T, _>(|| *$this = None);
                }
                let Some(value) = $this else { return Ok(()) };
                let source = source.inner(const { value_offset::<$value>() }, <$value>::MARSHAL_TYPE);
                <$value>::marshal_unpack(<$encoding>::cast_mut(value), &source, reader)
            }

            #[inline(always)]
            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                moving::<T, _>(|| _ = place.write($none));
            }

            fn marshal_detach_children<'v>($pattern: &mut Self, drop_stack: &mut DropStack<'v, '_>)
            where
                Self: 'v,
            {
                drop_stack.enter(<$encoding>::cast_slice_mut($this.as_mut_slice()));
            }
        }
    };
}

option!([T: Element] Option<T>, Plain => T, stored: T, |this| this, None);
option!(
    [T: Send + Sync, E: Encoding<T>] Optional<T, E>, E => E::StandIn, stored: E::Stored,
    |this| Self(this, _), Self(None, PhantomData)
);

impl<T: Element> At<Option<T>> {
    /// The value, which must be there.
    pub fn some(&self) -> T::DevicePath {
        turn(self, Turn::Some)
    }
}
