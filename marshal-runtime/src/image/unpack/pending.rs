//! A read whose bytes have yet to be fetched, with the part of the host value that they go to.

use super::order::Scope;
use super::{Reader, Text};
use crate::error::{BoxedResult, FieldPath, Trail};
use crate::image::transpose::{from_columns, scratch_rows};
use crate::image::{Element, Source, as_bytes_mut};
use crate::layout::{Form, Region, Strips, Type};

pub struct Read<'v> {
    pub region: Region,
    pub(super) path: FieldPath,
    /// The index that paths give the first element; a box's target has none.
    pub(super) index: Option<usize>,
    /// How many pointers lead here from where the read began.
    pub(super) level: usize,
    pub(super) scope: Scope,
    pub(super) target: Box<dyn Target<'v> + 'v>,
}

pub trait Target<'v>: Send {
    /// Splits off the first `rows`, or returns `None` if the target can only be filled whole.
    fn split_front(&mut self, rows: usize) -> Option<Box<dyn Target<'v> + 'v>>;

    fn fill(
        self: Box<Self>,
        region: &Region,
        bytes: &[u8],
        index: Option<usize>,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult;
}

impl<'v> Read<'v> {
    pub fn elements<T: Element>(region: Region, items: &'v mut [T], form: Form, path: FieldPath) -> Read<'v> {
        if const { T::MARSHAL_PACKS_AS_IS } && !region.is_transposed() {
            return Self::bytes(
                region.start(),
                as_bytes_mut(items).ok().expect("it packs as it is"),
                form,
                path,
            );
        }
        Self::rows(region, Box::new(items), form, path)
    }

    /// Bytes can be cut anywhere, however large one element is.
    fn bytes(start: usize, bytes: &'v mut [u8], form: Form, path: FieldPath) -> Read<'v> {
        Self::rows(Region::array(Type::BYTE, start, bytes.len()), Box::new(bytes), form, path)
    }

    fn rows(region: Region, target: Box<dyn Target<'v> + 'v>, form: Form, path: FieldPath) -> Read<'v> {
        Self { region, path, index: (form != Form::One).then_some(0), level: 0, scope: 0, target }
    }

    pub fn text(region: Region, text: &'v mut dyn Text, path: FieldPath) -> Read<'v> {
        Self::new(region, Box::new(text), path)
    }

    pub(super) fn new(region: Region, target: Box<dyn Target<'v> + 'v>, path: FieldPath) -> Read<'v> {
        Self::rows(region, target, Form::One, path)
    }

    /// Splits the first `rows` off, unless that is all of it or it cannot be split.
    pub fn split_front(&mut self, rows: usize) -> Option<Read<'v>> {
        if rows >= self.region.len {
            return None;
        }
        let target = self.target.split_front(rows)?;
        let front = Self { region: self.region.rows(0..rows), path: self.path.clone(), target, ..*self };
        self.region = self.region.rows(rows..self.region.len);
        self.index = self.index.map(|index| index + rows);
        Some(front)
    }
}

impl<'v, T: Element> Target<'v> for &'v mut [T] {
    fn split_front(&mut self, rows: usize) -> Option<Box<dyn Target<'v> + 'v>> {
        Some(Box::new(split_off(self, rows)))
    }

    fn fill(
        self: Box<Self>,
        region: &Region,
        bytes: &[u8],
        index: Option<usize>,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult {
        let mut rest = *self;
        for_records(region, bytes, index, &mut |records, len, index| {
            reader.array(&Trail::START, records, split_off(&mut rest, len), index)
        })
    }
}

/// Takes the first `len` of `items`, with one copy of its code for each type.
#[inline(never)]
fn split_off<'v, T>(items: &mut &'v mut [T], len: usize) -> &'v mut [T] {
    items.split_off_mut(..len).expect("the region has as many")
}

type ReadRecords<'a> = dyn FnMut(&[u8], usize, Option<usize>) -> BoxedResult + 'a;

/// Gives `read` the `bytes` of `region` as records, with their count and the first one's index in paths. A table's come
/// a few at a time.
fn for_records(region: &Region, bytes: &[u8], index: Option<usize>, read: &mut ReadRecords) -> BoxedResult {
    if !region.is_transposed() {
        return read(bytes, region.len, index);
    }
    let (size, strips, mut records) = (region.ty.size, Strips::of(region.ty), Vec::new());
    let step = scratch_rows(size);
    for first in (0..region.len).step_by(step) {
        let rows = first..region.len.min(first + step);
        records.resize(rows.len() * size, 0);
        from_columns(&strips, bytes, size, &mut records, first);
        read(&records, rows.len(), index.map(|index| index + first))?;
    }
    Ok(())
}

/// A string is checked and assigned whole, so that it is valid whenever the read stops.
impl<'v> Target<'v> for &'v mut (dyn Text + 'v) {
    fn split_front(&mut self, _: usize) -> Option<Box<dyn Target<'v> + 'v>> {
        None
    }

    fn fill(
        self: Box<Self>,
        _: &Region,
        bytes: &[u8],
        _: Option<usize>,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult {
        reader.text(&Source::new(&[]), bytes, *self)
    }
}
