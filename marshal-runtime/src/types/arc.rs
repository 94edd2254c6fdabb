//! `Arc<T>`, `Arc<[T]>` and `Arc<str>`: like a box, but with one device copy for all holders.

use std::mem::{self, MaybeUninit};
use std::sync::Arc;

use super::pointer::follow_one;
use crate::error::BoxedResult;
use crate::image::pack::items::One;
use crate::image::route::At;
use crate::image::shape::Shared;
use crate::image::tuning::prefetch;
use crate::image::unpack::{DropStack, Placeholders, Reader, Text, dismantle, release};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{HostLayout, Pointer, Type, WORD};

/// Mutable access to the target of `arc`, which is first replaced by `fresh` unless it `fits` and is unique.
fn exclusive<'a, V: ?Sized>(
    arc: &'a mut Arc<V>,
    fits: bool,
    reader: &mut Reader,
    fresh: impl FnOnce(&mut Reader) -> BoxedResult<Arc<V>>,
) -> BoxedResult<&'a mut V>
where
    Arc<V>: Element,
{
    if !fits || Arc::get_mut(arc).is_none() {
        dismantle(&mut [mem::replace(arc, fresh(reader)?)], &mut reader.placeholders);
    }
    Ok(Arc::get_mut(arc).expect("nothing else can reach it"))
}

// SAFETY: both constants are false, `marshal_placeholder` writes an `Arc`, and a pointer is not flat.
unsafe impl<T: Element> Element for Arc<T> {
    const MARSHAL_TYPE: &'static Type =
        &Type::pointer(Pointer::One { nullable: false, shared: true }, type_of::<T>);
    const MARSHAL_HOST_LAYOUT: &'static HostLayout = &prefetch::owner::<Self>(true);

    type MarshalShape = Shared<T, T::MarshalShape>;
    type DevicePath = T::DevicePath;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.share(slot, One(&**this), || Arc::strong_count(this))
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.share(source, 1, this, |arc, reader| {
            reader.check_pointer(source, T::MARSHAL_TYPE, 1)?;
            let fresh =
                |reader: &mut Reader| reader.create(source, T::MARSHAL_TYPE, Placeholders::unique_arc);
            exclusive(arc, true, reader, fresh)?;
            follow_one(reader.target_of(source, arc), source, reader)
        })
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
        place.write(placeholders.shared_arc());
    }

    /// Every holder is detached, since which one is the last shows only when the others have been dropped.
    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        if !T::MARSHAL_TYPE.flat && drop_stack.placeholders.can_create(T::MARSHAL_TYPE) {
            let holder = mem::replace(this, drop_stack.placeholders.shared_arc());
            drop_stack.push(holder, |arc, drop_stack| release(arc, &mut |target| drop_stack.enter([target])));
        }
    }
}

// SAFETY: both constants are false, `marshal_placeholder` writes an empty slice, and a pointer is not flat.
unsafe impl<T: Element> Element for Arc<[T]> {
    const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::Slice { shared: true }, type_of::<T>);
    const MARSHAL_HOST_LAYOUT: &'static HostLayout = &prefetch::owner::<Self>(true);

    type MarshalShape = Shared<T, T::MarshalShape>;
    type DevicePath = At<[T]>;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put_word(slot.offset + WORD, this.len());
        sink.share(slot, &this[..], || Arc::strong_count(this))
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let len = source.word(1);
        reader.share(source, len, this, |arc, reader| {
            let (region, fits) = (reader.locate(source, T::MARSHAL_TYPE, len, None)?, arc.len() == len);
            let items = exclusive(arc, fits, reader, |reader| {
                let mut items = Vec::new();
                reader.resize(source, &mut items, len).map(|()| items.into())
            })?;
            reader.follow(source, region, items)
        })
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Arc::default());
    }

    fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
    where
        Self: 'v,
    {
        if !T::MARSHAL_TYPE.flat && !this.is_empty() {
            drop_stack
                .push(mem::take(this), |arc, drop_stack| release(arc, &mut |items| drop_stack.enter(items)));
        }
    }
}

impl Text for Arc<str> {
    fn assign(&mut self, text: &str) {
        *self = text.into();
    }
}

// SAFETY: both constants are false, `marshal_placeholder` writes an empty string, and a pointer is not flat.
unsafe impl Element for Arc<str> {
    const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::Text { shared: true }, type_of::<u8>);
    const MARSHAL_HOST_LAYOUT: &'static HostLayout = &prefetch::owner::<Self>(true);

    type MarshalShape = Shared<str, ()>;
    type DevicePath = At<str>;
    type MarshalColumns = At<[Self]>;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        sink.put_word(slot.offset + WORD, this.len());
        sink.share(slot, &this[..], || Arc::strong_count(this))
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.share(source, source.word(1), this, |arc, reader| reader.follow_text(source, arc))
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Arc::default());
    }
}
