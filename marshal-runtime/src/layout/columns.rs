//! The columns of a transposed array.
//!
//! In a table with room for `stride` records, the scalar at byte `offset` of the record has its
//! column at `offset * stride`. Padding counts as columns too, so the columns cover the table.

use std::cell::Cell;
use std::ptr;
use std::rc::Rc;

use super::{Kind, Type};

/// `count` columns of one `width`, `step` bytes apart in the record. One 2D copy moves a strip.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Strip {
    pub offset: usize,
    pub width: usize,
    pub count: usize,
    pub step: usize,
}

/// All the columns of a record.
pub struct Strips(pub Vec<Strip>);

impl Strips {
    /// A value can have millions of small tables of one type, so a thread remembers the last.
    pub fn of(record: &'static Type) -> Rc<Self> {
        thread_local!(static LAST: Cell<Option<(*const Type, Rc<Strips>)>> = const { Cell::new(None) });
        // It may be gone already, if this runs in another thread-local's destructor.
        let known = LAST.try_with(Cell::take).ok().flatten().filter(|(last, _)| ptr::eq(*last, record));
        let strips = known.map_or_else(|| Rc::new(Self::new(record)), |(_, strips)| strips);
        _ = LAST.try_with(|last| last.set(Some((record, strips.clone()))));
        strips
    }

    fn new(record: &Type) -> Self {
        let mut strips = Self(Vec::new());
        strips.add(record, 0);
        strips
    }

    fn add(&mut self, ty: &Type, offset: usize) {
        match ty.kind {
            _ if ty.is_one_column() => self.add_column(offset, ty.size),
            Kind::Array(element, len) => {
                for strip in Self::new(element).0 {
                    self.repeat(Strip { offset: offset + strip.offset, ..strip }, len, element.size);
                }
            }
            _ => {
                let mut end = 0;
                for member in ty.members() {
                    self.add_column(offset + end, member.offset - end);
                    self.add(member.ty, offset + member.offset);
                    end = member.offset + member.ty.size;
                }
                self.add_column(offset + end, ty.size - end);
            }
        }
    }

    fn add_column(&mut self, offset: usize, width: usize) {
        if width > 0 {
            self.push(Strip { offset, width, count: 1, step: width });
        }
    }

    fn repeat(&mut self, strip: Strip, times: usize, step: usize) {
        if strip.count * strip.step == step {
            self.push(Strip { count: strip.count * times, ..strip });
        } else {
            for column in 0..strip.count {
                let offset = strip.offset + column * strip.step;
                self.push(Strip { offset, count: times, step, ..strip });
            }
        }
    }

    fn push(&mut self, strip: Strip) {
        match self.0.last_mut() {
            Some(last)
                if (last.width, last.step) == (strip.width, strip.step)
                    && last.offset + last.count * last.step == strip.offset =>
            {
                last.count += strip.count;
            }
            _ => self.0.push(strip),
        }
    }
}
