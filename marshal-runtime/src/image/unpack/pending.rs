//! A read whose bytes have yet to be fetched, with the part of the host value that they go to.

use super::order::Scope;
use super::{Reader, Text};
use crate::error::{FieldPath, Walk};
use crate::image::{Element, Source, as_bytes_mut};
use crate::layout::{Form, Region, Type};

pub struct Pending<'v> {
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
    /// Gives up the first `rows`, unless it can only be filled whole.
    fn split_front(&mut self, rows: usize) -> Option<Box<dyn Target<'v> + 'v>>;

    fn fill(
        self: Box<Self>,
        region: &Region,
        bytes: &[u8],
        index: Option<usize>,
        reader: &mut Reader<'v, '_>,
    ) -> Walk;
}

impl<'v> Pending<'v> {
    pub fn elements<T: Element>(region: Region, items: &'v mut [T], form: Form, path: FieldPath) -> Self {
        let index = (form != Form::One).then_some(0);
        match if region.is_transposed() { Err(items) } else { as_bytes_mut(items) } {
            // Bytes can be cut anywhere, however large one element is.
            Ok(bytes) => {
                let region = Region::array(Type::BYTE, region.start(), bytes.len());
                Self { region, path, index, level: 0, scope: 0, target: Box::new(bytes) }
            }
            Err(items) => Self { region, path, index, level: 0, scope: 0, target: Box::new(items) },
        }
    }

    pub fn text(region: Region, text: &'v mut dyn Text, path: FieldPath) -> Self {
        Self { region, path, index: None, level: 0, scope: 0, target: Box::new(text) }
    }

    /// Splits the first `rows` off, unless that is all of it or it cannot be split.
    pub fn split_front(&mut self, rows: usize) -> Option<Self> {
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
        Some(Box::new(self.split_off_mut(..rows)?))
    }

    fn fill(
        self: Box<Self>,
        region: &Region,
        bytes: &[u8],
        index: Option<usize>,
        reader: &mut Reader<'v, '_>,
    ) -> Walk {
        reader.elements(&Source::new(&[]), region, bytes, *self, index)
    }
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
    ) -> Walk {
        reader.text(&Source::new(&[]), bytes, *self)
    }
}
