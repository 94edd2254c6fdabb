//! Reads whose lengths are not beside their pointers: arrays that end with a terminator, and rows.
//! Each needs some bytes before it can go on, and waits for the next wave if they are not fetched.

use super::pending::Target;
use super::{Read, Reader};
use crate::error::{BoxedResult, Trail};
use crate::image::memory::{NO_TERMINATOR, next_search};
use crate::image::{Counts, HeldCounts, RowLengths, Source};
use crate::layout::{LengthRule, Region, Type, WORD};

/// The rest of a read, to be run once the bytes of a region have arrived.
pub trait Continuation<'v>: Send + Sized + 'v {
    /// Splits off the first `rows`, or returns `None` if all the bytes are needed at once.
    fn split_front(&mut self, _rows: usize) -> Option<Self> {
        None
    }

    /// `pointer` is the path of the pointer that led to `bytes`.
    fn resume(self, pointer: &Trail, bytes: &[u8], reader: &mut Reader<'v, '_>) -> BoxedResult;
}

/// A closure that takes a region whole.
struct Whole<F>(F);

impl<'v, F> Continuation<'v> for Whole<F>
where
    F: FnOnce(&Trail, &[u8], &mut Reader<'v, '_>) -> BoxedResult + Send + 'v,
{
    fn resume(self, pointer: &Trail, bytes: &[u8], reader: &mut Reader<'v, '_>) -> BoxedResult {
        self.0(pointer, bytes, reader)
    }
}

struct Waiting<C>(C);

impl<'v, C: Continuation<'v>> Target<'v> for Waiting<C> {
    fn split_front(&mut self, rows: usize) -> Option<Box<dyn Target<'v> + 'v>> {
        Some(Box::new(Self(self.0.split_front(rows)?)))
    }

    fn fill(
        self: Box<Self>,
        _: &Region,
        bytes: &[u8],
        _: Option<usize>,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult {
        self.0.resume(&Trail::START, bytes, reader)
    }
}

/// The table of a `T**`, while the arrays that its rows' lengths come from are being fetched.
struct Table {
    counts: HeldCounts,
    region: Region,
    missing: std::vec::IntoIter<Region>,
    arrays: Vec<Vec<u8>>,
    /// The position of the struct that holds the table, restored afterwards for cycle detection.
    position: usize,
}

impl<'v> Reader<'v, '_> {
    fn continue_with(&mut self, source: &Source, region: Region, next: impl Continuation<'v>) -> BoxedResult {
        match self.fetched(&region).or((region.bytes() == 0).then_some(&[])) {
            Some(bytes) if self.can_enter(region.ty, bytes) => {
                self.inside(region.start(), |reader| next.resume(&source.trail, bytes, reader))
            }
            bytes => {
                let read = Read::new(region, Box::new(Waiting(next)), self.path_to(source));
                self.enqueue(source, read, bytes.is_some())
            }
        }
    }

    pub(super) fn with_bytes(
        &mut self,
        source: &Source,
        region: Region,
        next: impl FnOnce(&Trail, &[u8], &mut Reader<'v, '_>) -> BoxedResult + Send + 'v,
    ) -> BoxedResult {
        self.continue_with(source, region, Whole(next))
    }

    /// Gives `fill` the pointer in `source` and the bytes of the elements there, with their terminator.
    #[inline]
    pub fn follow_terminated(
        &mut self,
        source: &Source,
        ty: &'static Type,
        rule: LengthRule,
        fill: impl FnOnce(&Source, &[u8], &mut Reader<'v, '_>) -> BoxedResult + Send + 'v,
    ) -> BoxedResult {
        let rest = self.bounds.rest(ty, source.word(0)).map_err(|reason| self.refuse(source, reason))?;
        self.search(source, rest, self.fetched_front(&rest), rule, fill)
    }

    /// Looks for the terminator in `front`, the first elements of `rest`, and asks for more if it is not there.
    fn search(
        &mut self,
        source: &Source,
        rest: Region,
        front: &[u8],
        rule: LengthRule,
        fill: impl FnOnce(&Source, &[u8], &mut Reader<'v, '_>) -> BoxedResult + Send + 'v,
    ) -> BoxedResult {
        if let Some(last) = rule.find_terminator(front).map_err(|reason| self.refuse(source, reason))? {
            return fill(source, &front[..(last + 1) * rest.ty.size], self);
        }
        if front.len() == rest.bytes() {
            return Err(self.refuse(source, NO_TERMINATOR));
        }
        self.charge(source, front.len())?;
        let pointer: [u8; WORD] = source.word(0).to_le_bytes();
        self.with_bytes(
            source,
            next_search(rest, front.len() / rest.ty.size),
            move |&trail, front, reader| {
                reader.search(&Source { bytes: &pointer, trail }, rest, front, rule, fill)
            },
        )
    }

    /// Reads the table of a `T**` in `region`. `rows` makes the continuation once the rows' lengths are known.
    pub fn follow_rows<C: Continuation<'v>>(
        &mut self,
        source: &Source,
        region: Region,
        counts: Counts,
        rows: impl FnOnce(RowLengths) -> C + Send + 'v,
    ) -> BoxedResult {
        let missing = counts.arrays(region.ty, self.bounds).map_err(|reason| self.refuse(source, reason))?;
        if !missing.is_empty() {
            let (counts, missing, position) = (counts.hold(), missing.into_iter(), self.position);
            return self.gather(
                source,
                Table { counts, region, missing, arrays: Vec::new(), position },
                rows,
            );
        }
        let lengths =
            counts.rows(region.ty, region.len, &[]).map_err(|reason| self.refuse(source, reason))?;
        self.continue_with(source, region, rows(lengths))
    }

    fn gather<C: Continuation<'v>>(
        &mut self,
        source: &Source,
        mut table: Table,
        rows: impl FnOnce(RowLengths) -> C + Send + 'v,
    ) -> BoxedResult {
        if let Some(array) = table.missing.next() {
            self.charge(source, table.counts.get().cost(&array))?;
            return self.with_bytes(source, array, |&trail, bytes, reader| {
                table.arrays.push(bytes.to_vec());
                reader.gather(&Source { bytes: &[], trail }, table, rows)
            });
        }
        let Table { counts, region, arrays, position, .. } = table;
        let lengths = counts.get().rows(region.ty, region.len, &arrays);
        let rows = rows(lengths.map_err(|reason| self.refuse(source, reason))?);
        self.position = position;
        self.continue_with(source, region, rows)
    }
}
