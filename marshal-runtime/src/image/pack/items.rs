//! What a pointer leads to, as the sinks see it.

use std::ops::Range;

use super::flat::{pack_flat, pack_row};
use crate::error::BoxedResult;
use crate::image::element::one_as_bytes;
use crate::image::tuning::{prefetch, short};
use crate::image::{Element, Sink, Slot, as_bytes};
use crate::layout::{Extent, Form, HostLayout, Type};
use crate::workers::WorkerPool;

/// Elements that are an array on the device, however the host keeps them.
pub trait Items<'v>: Send + Sync + 'v {
    const TYPE: &'static Type;
    const FORM: Form = Form::Array;
    /// If it is known, the elements are a slice at `address` that lives for `'v`, and an array on the device too.
    const HOST_LAYOUT: &'static HostLayout = &HostLayout::Other;
    const NEEDS_PREPARING: bool = false;

    fn len(&self) -> usize;

    /// Does on all threads what the first `pack` would otherwise do on one.
    fn prepare(&self, _workers: &WorkerPool) {}

    /// How many elements there must be room for.
    #[inline(always)]
    fn room(&self) -> usize {
        self.len()
    }

    /// The elements' host address. With the type and length, it tells one target from another.
    fn address(&self) -> usize;

    /// How many bytes from that address the elements take on the host; 0 if they are not contiguous there.
    #[inline(always)]
    fn host_bytes(&self) -> usize {
        0
    }

    /// The elements' memory as bytes, if that is already their device image.
    #[inline(always)]
    fn as_bytes(&self) -> Option<&'v [u8]> {
        None
    }

    /// As [`prefetch::later_target`].
    #[inline(always)]
    fn prefetch(&self, _row: usize, _only_measures: bool) {}

    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult;

    /// Overwrites `bytes` with the image of `rows`, which hold no pointers.
    #[inline(always)]
    fn pack_flat(&self, rows: Range<usize>, bytes: &mut [u8]) -> BoxedResult {
        let mut rows = rows.zip(bytes.chunks_exact_mut(Self::TYPE.size.max(1)));
        rows.try_for_each(|(row, bytes)| pack_row(bytes, |flat| self.pack(row, &Slot::at(0), flat)))
    }

    #[inline(always)]
    fn extent(&self) -> Extent {
        Extent::of(Self::TYPE, self.room(), Self::FORM)
    }
}

/// A box's target, or the root.
pub struct One<'v, V: ?Sized>(pub &'v V);

impl<V: ?Sized> Clone for One<'_, V> {
    fn clone(&self) -> Self {
        Self(self.0)
    }
}

impl<'v, V: Element + ?Sized> Items<'v> for One<'v, V> {
    const TYPE: &'static Type = V::MARSHAL_TYPE;
    const FORM: Form = Form::One;
    const HOST_LAYOUT: &'static HostLayout = V::MARSHAL_HOST_LAYOUT;

    #[inline(always)]
    fn len(&self) -> usize {
        1
    }

    #[inline(always)]
    fn address(&self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    #[inline(always)]
    fn host_bytes(&self) -> usize {
        size_of_val(self.0)
    }

    #[inline(always)]
    fn as_bytes(&self) -> Option<&'v [u8]> {
        one_as_bytes(self.0)
    }

    #[inline(always)]
    fn pack<S: Sink<'v>>(&self, _: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        prefetch::value(self.0);
        V::marshal_pack(self.0, slot, sink)
    }
}

/// Elements that are a slice on the host too.
pub trait Contiguous<'v>: Send + Sync + 'v {
    type Item: Element + 'v;
    const FORM: Form;

    fn slice(&self) -> &'v [Self::Item];

    #[inline(always)]
    fn capacity(&self) -> usize {
        self.slice().len()
    }
}

impl<'v, C: Contiguous<'v>> Items<'v> for C {
    const TYPE: &'static Type = C::Item::MARSHAL_TYPE;
    const FORM: Form = C::FORM;
    const HOST_LAYOUT: &'static HostLayout =
        if matches!(C::FORM, Form::Table) { &HostLayout::Other } else { C::Item::MARSHAL_HOST_LAYOUT };

    #[inline(always)]
    fn len(&self) -> usize {
        self.slice().len()
    }

    #[inline(always)]
    fn room(&self) -> usize {
        self.capacity()
    }

    #[inline(always)]
    fn address(&self) -> usize {
        self.slice().as_ptr().addr()
    }

    #[inline(always)]
    fn host_bytes(&self) -> usize {
        size_of_val(self.slice())
    }

    #[inline(always)]
    fn as_bytes(&self) -> Option<&'v [u8]> {
        as_bytes(self.slice())
    }

    #[inline(always)]
    fn prefetch(&self, row: usize, only_measures: bool) {
        prefetch::later_target(self.slice(), row, only_measures)
    }

    #[inline(always)]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        let item = &self.slice()[row];
        prefetch::value(item);
        Element::marshal_pack(item, slot, sink)
    }

    #[inline(always)]
    fn pack_flat(&self, rows: Range<usize>, bytes: &mut [u8]) -> BoxedResult {
        let items = &self.slice()[rows];
        prefetch::value(items);
        if C::FORM == Form::Text
            && let Some(text) = as_bytes(items)
        {
            short::copy(bytes, text);
            return Ok(());
        }
        pack_flat(items, bytes)
    }
}

impl<'v, T: Element> Contiguous<'v> for &'v [T] {
    type Item = T;
    const FORM: Form = Form::Array;

    #[inline(always)]
    fn slice(&self) -> &'v [T] {
        self
    }
}

impl<'v> Contiguous<'v> for &'v str {
    type Item = u8;
    const FORM: Form = Form::Text;

    #[inline(always)]
    fn slice(&self) -> &'v [u8] {
        str::as_bytes(self)
    }
}
