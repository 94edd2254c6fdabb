//! Keeps a `write` to a field that a `len` expression names from changing that length.

use std::ops::Range;

use crate::error::Result;
use crate::image::{staged, unstaged};
use crate::layout::{Count, Kind, Member, Pointer, Region, Span};

/// Member `index` of `records`: of one struct, or of some rows of a table.
#[derive(Clone, Copy)]
pub struct CountField {
    records: Region,
    index: usize,
}

impl CountField {
    /// `None` if no length depends on that member.
    pub fn new(records: Region, index: usize) -> Option<Self> {
        Some(Self { records, index }).filter(|field| field.arrays().next().is_some())
    }

    /// For a path that goes on to `range` of the field's elements, which in a column are its records.
    pub fn narrow(&mut self, range: Range<usize>) {
        if self.records.len > 1 {
            self.records = self.records.rows(range);
        }
    }

    /// The members whose lengths depend on it.
    fn arrays(self) -> impl Iterator<Item = (&'static Member, Count)> {
        self.records.ty.members().iter().filter_map(move |member| match member.ty.kind {
            Kind::Pointer(Pointer::Counted(count, _), _) if count.reads.contains(&self.index) => {
                Some((member, count))
            }
            _ => None,
        })
    }

    fn member(&self, index: usize) -> Region {
        let Member { offset, ty, .. } = self.records.ty.members()[index];
        self.records.part(offset, ty)
    }

    /// How a length would change if `part` of the field had these `records`. `fetch` gives the device's.
    pub fn changed_length(
        &self,
        part: &Region,
        records: Vec<u8>,
        fetch: impl Fn(&Region) -> Result<Vec<u8>>,
    ) -> Result<Option<String>> {
        let (field, members) = (self.member(self.index), self.records.ty.members());
        let written = overlaid((&field, fetch(&field)?), (part, records));
        let mut record = vec![0; self.records.ty.size];
        for (array, count) in self.arrays() {
            let held: Vec<_> =
                count.reads.iter().map(|&read| fetch(&self.member(read))).collect::<Result<_>>()?;
            for row in 0..self.records.len {
                let set = |record: &mut [u8], index: usize, column: &[u8]| {
                    let Member { offset, ty, .. } = members[index];
                    record[offset..][..ty.size].copy_from_slice(&column[row * ty.size..][..ty.size]);
                };
                count.reads.iter().zip(&held).for_each(|(&read, column)| set(&mut record, read, column));
                let before = count.of(&record, members);
                set(&mut record, self.index, &written);
                if count.of(&record, members) != before {
                    return Ok(Some(format!("that would change the length of `{}`", array.name)));
                }
            }
        }
        Ok(None)
    }
}

/// The records of `whole`, after those of its `part` have been replaced.
fn overlaid((whole, held): (&Region, Vec<u8>), (part, new): (&Region, Vec<u8>)) -> Vec<u8> {
    let lines = |region: &Region| region.spans(0).into_iter().flat_map(Span::lines);
    let (mut bytes, new, mut places) = (staged(whole, held), staged(part, new), Vec::from_iter(lines(whole)));
    places.sort_unstable_by_key(|place| place.image);
    for line in lines(part) {
        let place = places[places.partition_point(|place| place.image <= line.image) - 1];
        bytes[place.host + line.image - place.image..][..line.width]
            .copy_from_slice(&new[line.host..][..line.width]);
    }
    unstaged(whole, &bytes)
}
