//! Collections that are slices on the device and are read in place: `VecDeque`, and any other with a [`Sequence`] impl.

use std::any::type_name;
use std::collections::VecDeque;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::ops::Range;

use super::encoding::Encoding;
use crate::error::BoxedResult;
use crate::image::pack::{Items, pack_flat};
use crate::image::route::At;
use crate::image::shape::Owned;
use crate::image::unpack::placeholder::moving;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Type, WORD};

/// A collection of your own that is transferred as a `Vec` is: with no copy on the way up, and in place on the way back.
///
/// Implement it, and derive `DeviceDeep` with `#[device(sequence)]`. Kernels see a `marshal::Slice`.
///
/// ```
/// use marshal_runtime::{Device, DeviceDeep, Sequence};
///
/// #[derive(DeviceDeep, Default)]
/// #[device(sequence)]
/// struct Ring {
///     samples: Vec<f32>,
///     oldest: usize,
/// }
///
/// impl Sequence for Ring {
///     type Item = f32;
///
///     fn item_slices(&self) -> (&[f32], &[f32]) {
///         (&self.samples[self.oldest..], &self.samples[..self.oldest])
///     }
///
///     fn items_mut(&mut self) -> &mut [f32] {
///         self.samples.rotate_left(std::mem::take(&mut self.oldest));
///         &mut self.samples
///     }
///
///     fn take_items(&mut self) -> Vec<f32> {
///         self.items_mut();
///         std::mem::take(&mut self.samples)
///     }
///
///     fn put_items(&mut self, items: Vec<f32>) {
///         self.samples = items;
///     }
/// }
///
/// let dev = Ring { samples: vec![3.0, 1.0, 2.0], oldest: 1 }.to_device(&Device::auto()?)?;
/// assert_eq!(dev.field(|ring| ring)?.read()?, [1.0, 2.0, 3.0]);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
///
/// A new value starts as the default. The methods are called on any of a transfer's threads, and a panic in one reaches
/// the caller.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has `#[device(sequence)]`, but does not say what its items are",
    note = "write `impl marshal_runtime::Sequence for {Self}`"
)]
pub trait Sequence: Default {
    /// The type of the elements.
    type Item;

    /// The elements in order. The second slice is empty unless they wrap around, as in a ring buffer.
    fn item_slices(&self) -> (&[Self::Item], &[Self::Item]);

    /// The elements in order, for a read to overwrite.
    fn items_mut(&mut self) -> &mut [Self::Item];

    /// Moves the elements out, because the device has another number of them.
    fn take_items(&mut self) -> Vec<Self::Item>;

    /// Gives the emptied collection its elements, of which there are at most [`max_items`](Self::max_items).
    fn put_items(&mut self, items: Vec<Self::Item>);

    /// How many elements it can hold. A read that finds more is an error.
    fn max_items(&self) -> usize {
        usize::MAX
    }
}

/// Stores a [`Sequence`] whose items `E` encodes.
pub struct AsSequence<E>(PhantomData<E>);

// SAFETY: `Listed` is a transparent `S`.
unsafe impl<S: Sequence + Send + Sync, E: Encoding<S::Item>> Encoding<S> for AsSequence<E> {
    type StandIn = Listed<S, E>;
    type Stored = Vec<E::Stored>;
}

#[repr(transparent)]
pub struct Listed<S, E>(S, PhantomData<fn() -> E>);

// SAFETY: both constants are false, `marshal_placeholder` writes the default, and a pointer is not flat.
unsafe impl<Q: Sequence + Send + Sync, E: Encoding<Q::Item>> Element for Listed<Q, E> {
    // Two sequences may give the same items, as references can.
    const MARSHAL_TYPE: &'static Type = &Vec::<E::StandIn>::MARSHAL_TYPE.borrowed().moved_as::<Self>();

    type MarshalShape = Owned<<E::StandIn as Element>::MarshalShape>;
    type DevicePath = At<[E::Stored]>;
    type MarshalColumns = At<[Vec<E::Stored>]>;

    #[inline(always)]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        let (front, back) = this.0.item_slices();
        sink.put_word(slot.offset + WORD, front.len() + back.len());
        if back.is_empty() {
            sink.point(slot, E::cast_slice(front))
        } else {
            sink.point(slot, Halves(E::cast_slice(front), E::cast_slice(back)))
        }
    }

    #[inline]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let region = reader.locate(source, E::StandIn::MARSHAL_TYPE, source.word(1), None)?;
        let (front, back) = this.0.item_slices();
        if front.len() + back.len() != region.len {
            this.resize(region.len, source, reader)?;
        }
        let items = E::cast_slice_mut(this.0.items_mut());
        if items.len() != region.len {
            let (name, has) = (type_name::<Q>(), items.len());
            let reason =
                format!("`items_mut` of `{name}` gives {has} element(s) where it should have {}", region.len);
            return Err(reader.refuse(source, reason));
        }
        reader.follow(source, region, items)
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        moving::<Q, _>(|| _ = place.write(Self(Q::default(), PhantomData)));
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        if const { E::StandIn::MARSHAL_TYPE.flat } {
            return;
        }
        if drop_stack.is_deep() {
            drop_stack.push_owner(E::cast_vec(this.0.take_items()));
        } else {
            drop_stack.enter(E::cast_slice_mut(this.0.items_mut()));
        }
    }
}

impl<Q: Sequence, E: Encoding<Q::Item>> Listed<Q, E> {
    fn resize(&mut self, len: usize, source: &Source, reader: &mut Reader) -> BoxedResult {
        let most = self.0.max_items();
        if len > most {
            return Err(
                reader.refuse(source, format!("it has {len} elements, and the host has room for {most}"))
            );
        }
        let mut items = E::cast_vec(self.0.take_items());
        let outcome = reader.resize(source, &mut items, len);
        self.0.put_items(E::uncast_vec(items));
        outcome
    }
}

struct Halves<'v, T>(&'v [T], &'v [T]);

impl<'v, T: Element> Items<'v> for Halves<'v, T> {
    const TYPE: &'static Type = T::MARSHAL_TYPE;

    fn len(&self) -> usize {
        self.0.len() + self.1.len()
    }

    fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    #[inline(always)]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        T::marshal_pack(self.0.get(row).unwrap_or_else(|| &self.1[row - self.0.len()]), slot, sink)
    }

    fn pack_flat(&self, rows: Range<usize>, bytes: &mut [u8]) -> BoxedResult {
        let Self(front, back) = self;
        let back = &back[rows.start.saturating_sub(front.len())..rows.end.saturating_sub(front.len())];
        let front = &front[rows.start.min(front.len())..rows.end.min(front.len())];
        let (first, second) = bytes.split_at_mut(front.len() * Self::TYPE.size);
        pack_flat(front, first).and_then(|()| pack_flat(back, second))
    }
}

/// Lets `with` and `pod` reach the items of a [`Sequence`]. With `element`, it makes that an `Element` too.
macro_rules! sequence {
    ([$($generics:tt)*] $sequence:ty, $item:ty) => {
        // SAFETY: `Listed` is a transparent sequence.
        unsafe impl<E, $($generics)*> $crate::types::encoding::Encoding<$sequence> for $crate::types::encoding::Each<E>
        where
            $sequence: Send + Sync,
            E: $crate::types::encoding::Encoding<$item>,
        {
            type StandIn = $crate::types::sequence::Listed<$sequence, E>;
            type Stored = Vec<E::Stored>;
            const FITS: bool = E::FITS;
        }
    };
    (element [$($generics:tt)*] $sequence:ty, $item:ty) => {
        $crate::types::sequence::sequence!([$($generics)*] $sequence, $item);
        $crate::__encoded!(
            [<$($generics)*>] $sequence as $crate::types::sequence::AsSequence<$crate::types::encoding::Plain>,
            named: $crate::types::sequence::AsSequence<$crate::types::encoding::Plain>,
            columns: $crate::image::route::At<[Self]>,
            where Self: Send + Sync, $item: $crate::image::Element
        );
    };
}

pub(super) use sequence;

impl<T> Sequence for Vec<T> {
    type Item = T;

    fn item_slices(&self) -> (&[T], &[T]) {
        (self, &[])
    }

    fn items_mut(&mut self) -> &mut [T] {
        self
    }

    fn take_items(&mut self) -> Vec<T> {
        mem::take(self)
    }

    fn put_items(&mut self, items: Vec<T>) {
        *self = items;
    }
}

impl<T> Sequence for Box<[T]> {
    type Item = T;

    fn item_slices(&self) -> (&[T], &[T]) {
        (self, &[])
    }

    fn items_mut(&mut self) -> &mut [T] {
        self
    }

    fn take_items(&mut self) -> Vec<T> {
        mem::take(self).into()
    }

    fn put_items(&mut self, items: Vec<T>) {
        *self = items.into();
    }
}

impl<T> Sequence for VecDeque<T> {
    type Item = T;

    fn item_slices(&self) -> (&[T], &[T]) {
        self.as_slices()
    }

    fn items_mut(&mut self) -> &mut [T] {
        self.make_contiguous()
    }

    fn take_items(&mut self) -> Vec<T> {
        mem::take(self).into()
    }

    fn put_items(&mut self, items: Vec<T>) {
        *self = items.into();
    }
}

sequence!([T] Vec<T>, T);
sequence!([T] Box<[T]>, T);
sequence!(element [T] VecDeque<T>, T);
