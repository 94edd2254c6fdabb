//! Gives the host's value the lengths and variants that the device's has, with placeholders for a read to overwrite.

use super::context::ReadContext;
use super::placeholder::{self, Placeholders};
use super::reader::REPORT_BYTES;
use super::{Reader, dismantle};
use crate::error::BoxedResult;
use crate::image::tuning::prefetch;
use crate::image::{Element, Source};
use crate::layout::{Bounds, Type};
use crate::workers::WorkerPool;

impl Reader<'_, '_> {
    /// Truncates `items` or appends placeholders. It allocates only to grow past the capacity. A small vector
    /// may swap its memory with the `Recycler`.
    #[inline(always)]
    pub fn resize<T: Element>(&mut self, source: &Source, items: &mut Vec<T>, len: usize) -> BoxedResult {
        if len == items.len() { Ok(()) } else { self.change_len(source, items, len) }
    }

    #[inline]
    fn change_len<T: Element>(&mut self, source: &Source, items: &mut Vec<T>, len: usize) -> BoxedResult {
        prefetch::later_blocks(items);
        if (1..len).contains(&items.capacity()) {
            self.inherit_recycler();
        }
        let ReadContext { original, workers, .. } = self.context;
        resize(items, len, &mut self.placeholders, original, workers)
            .map_err(|reason| self.refuse(source, reason))?;
        self.after_placeholders(source, T::MARSHAL_TYPE)
    }

    /// Takes over a finished reader's `Recycler`, unless this reader has used its own.
    #[inline]
    pub(super) fn inherit_recycler(&mut self) {
        if self.placeholders.recycler.is_unused() {
            self.placeholders.recycler = self.context.recyclers.lock().pop().unwrap_or_default();
        }
    }

    /// Makes a placeholder of type `ty` with `make`, if there can be one.
    #[inline(always)]
    pub fn create<R>(
        &mut self,
        source: &Source,
        ty: &'static Type,
        make: impl FnOnce(&mut Placeholders) -> R,
    ) -> BoxedResult<R> {
        if !self.placeholders.can_create(ty) {
            return Err(self.refuse(source, placeholder::IMPOSSIBLE));
        }
        let made = make(&mut self.placeholders);
        self.after_placeholders(source, ty).map(|()| made)
    }

    #[inline(always)]
    fn after_placeholders(&mut self, source: &Source, ty: &Type) -> BoxedResult {
        if !ty.can_be_empty && self.placeholders.boxed_bytes >= REPORT_BYTES as isize {
            self.report(source)
        } else {
            Ok(())
        }
    }
}

/// As [`Reader::resize`], outside a read of the image in `bounds`.
#[inline]
pub fn resize<T: Element>(
    items: &mut Vec<T>,
    len: usize,
    placeholders: &mut Placeholders,
    bounds: &Bounds,
    workers: &WorkerPool,
) -> Result<(), String> {
    if len > items.len() {
        return placeholders.grow(items, len, bounds.size, workers);
    }
    dismantle(&mut items[len..], placeholders);
    // Room that the caller has reserved is left alone.
    let was_full = items.len() == items.capacity();
    items.truncate(len);
    if was_full {
        placeholders.recycler.trade(items, len);
    }
    Ok(())
}
