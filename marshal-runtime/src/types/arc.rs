//! `Arc<T>`, `Arc<[T]>` and `Arc<str>`: like a box, but with one device copy for all holders.

use std::mem::{self, MaybeUninit};
use std::slice;
use std::sync::Arc;

use super::pointer::follow_one;
use crate::error::BoxedResult;
use crate::image::pack::Holder;
use crate::image::pack::items::One;
use crate::image::route::At;
use crate::image::shape::Shared;
use crate::image::tuning::prefetch;
use crate::image::unpack::{
    DropStack, Placeholders, Reader, SharedTarget, Text, dismantle, release, replace,
};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{HostLayout, Pointer, Type, WORD};

impl<T: Element> Holder for Arc<T> {
    type Items<'v>
        = One<'v, T>
    where
        T: 'v;

    fn items(&self) -> One<'_, T> {
        One(self)
    }

    fn count(&self) -> usize {
        Arc::strong_count(self)
    }
}

impl<T: Element> SharedTarget for T {
    fn fill<'v>(arc: &'v mut Arc<T>, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.check_pointer(source, T::MARSHAL_TYPE, 1)?;
        if Arc::get_mut(arc).is_none() {
            let fresh = reader.create(source, T::MARSHAL_TYPE, Placeholders::unique_arc)?;
            replace(arc, fresh, &mut reader.placeholders);
        }
        reader.target_of(source, arc).overwrite(source, reader)
    }

    fn fits(&self, _: usize) -> bool {
        true
    }

    fn overwrite<'v>(&'v mut self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        follow_one(self, source, reader)
    }

    fn dismantle(&mut self, placeholders: &mut Placeholders) {
        dismantle(slice::from_mut(self), placeholders)
    }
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
        sink.share(slot, this)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.share(source, 1, this)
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

impl<T: Element> Holder for Arc<[T]> {
    type Items<'v>
        = &'v [T]
    where
        T: 'v;

    fn items(&self) -> &[T] {
        self
    }

    fn count(&self) -> usize {
        Arc::strong_count(self)
    }
}

impl<T: Element> SharedTarget for [T] {
    fn fill<'v>(arc: &'v mut Arc<[T]>, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let region = reader.locate(source, T::MARSHAL_TYPE, source.word(1), None)?;
        if arc.len() != region.len || Arc::get_mut(arc).is_none() {
            let mut items = Vec::new();
            reader.resize(source, &mut items, region.len)?;
            replace(arc, items.into(), &mut reader.placeholders);
        }
        reader.follow(source, region, Arc::get_mut(arc).expect("nothing else can reach it"))
    }

    fn fits(&self, len: usize) -> bool {
        self.len() == len
    }

    fn overwrite<'v>(&'v mut self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let region = reader.locate(source, T::MARSHAL_TYPE, self.len(), None)?;
        reader.follow(source, region, self)
    }

    fn dismantle(&mut self, placeholders: &mut Placeholders) {
        dismantle(self, placeholders)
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
        sink.share(slot, this)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.share(source, source.word(1), this)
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

impl Holder for Arc<str> {
    type Items<'v> = &'v str;

    fn items(&self) -> &str {
        self
    }

    fn count(&self) -> usize {
        Arc::strong_count(self)
    }
}

impl SharedTarget for str {
    fn fill<'v>(arc: &'v mut Arc<str>, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.follow_text(source, arc)
    }

    fn fits(&self, _: usize) -> bool {
        false
    }

    fn overwrite<'v>(&'v mut self, _: &Source, _: &mut Reader<'v, '_>) -> BoxedResult {
        unreachable!("a string is assigned whole")
    }

    fn dismantle(&mut self, _: &mut Placeholders) {}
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
        sink.share(slot, this)
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.share(source, source.word(1), this)
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Arc::default());
    }
}
