//! Keeps a `write` from changing an array's length, through a field that a `len` expression names or a terminator.

use std::ops::Range;

use crate::error::{Result, Trail};
use crate::image::{Counts, Link, Memory, RowLengths, Search, Source, staged, unstaged};
use crate::layout::{Bounds, LengthRule, Member, Region, Span, Type};

/// A pending write: the region that it goes to, and its bytes as untransposed records.
pub type Written<'a> = (&'a Region, &'a [u8]);

/// A field that a `len` expression names: member `index` of `records`, which are one struct or rows of a table.
#[derive(Clone, Copy)]
pub struct CountField {
    records: Region,
    index: usize,
}

impl CountField {
    /// `None` if no length depends on that member.
    pub fn new(records: Region, index: usize) -> Option<Self> {
        let has_bare =
            records.ty.members().iter().any(|member| !member.ty.flat && member.ty.bare_pointer().is_some());
        Some(Self { records, index }).filter(|field| has_bare && field.arrays().next().is_some())
    }

    /// Follows a path into `range` of the field. If the field is a column, that selects the same range of `records`.
    pub fn narrow(&mut self, range: Range<usize>) {
        if self.records.len > 1 {
            self.records = self.records.rows(range);
        }
    }

    /// The members whose lengths depend on this field, each with the indices of all members needed to read it.
    fn arrays(self) -> impl Iterator<Item = (&'static Member, Vec<usize>)> {
        let members = self.records.ty.members();
        members.iter().enumerate().filter_map(move |(index, member)| {
            let sources = member.ty.length_sources(members);
            sources.contains(&self.index).then(|| (member, [sources, vec![index]].concat()))
        })
    }

    fn member(&self, index: usize) -> Region {
        let Member { offset, ty, .. } = self.records.ty.members()[index];
        self.records.part(offset, ty)
    }

    /// The reason to refuse `written`, if it would change a length. `written` is part of this field, or of the array
    /// that the field points to. `fetch` reads records from the device.
    pub fn changed_length(
        &self,
        written: Written,
        bounds: &Bounds,
        fetch: impl Fn(&Region) -> Result<Vec<u8>>,
    ) -> Result<Option<String>> {
        let members = self.records.ty.members();
        let overlay = |region: &Region, held: Vec<u8>| overlaid(region, held, written);
        let bytes = |range: &Range<usize>| Region::array(Type::BYTE, range.start, range.len());
        for (array, sources) in self.arrays() {
            let regions: Vec<_> = sources.iter().map(|&source| self.member(source)).collect();
            let held: Vec<_> = regions.iter().map(&fetch).collect::<Result<_>>()?;
            let new: Vec<_> =
                regions.iter().zip(&held).map(|(region, held)| overlay(region, held.clone())).collect();
            let mut before = Memory::fetched(bounds, |range| fetch(&bytes(&range)));
            let mut after =
                Memory::fetched(bounds, |range| Ok(overlay(&bytes(&range), fetch(&bytes(&range))?)));
            let mut record = vec![0; self.records.ty.size];
            for row in 0..self.records.len {
                let mut lengths = |columns: &[Vec<u8>], memory: &mut Memory| {
                    for (Member { offset, ty, .. }, column) in
                        sources.iter().map(|&source| members[source]).zip(columns)
                    {
                        record[offset..][..ty.size].copy_from_slice(&column[row * ty.size..][..ty.size]);
                    }
                    lengths_of(array, &record, members, memory)
                };
                if lengths(&held, &mut before)? != lengths(&new, &mut after)? {
                    return Ok(Some(format!("that would change the length of `{}`", array.name)));
                }
            }
        }
        Ok(None)
    }
}

/// The lengths of the pointers in one member of `record`, and of their rows. Invalid pointers are skipped.
fn lengths_of(
    member: &Member,
    record: &[u8],
    members: &'static [Member],
    memory: &mut Memory,
) -> Result<Vec<(usize, RowLengths)>> {
    let (mut lengths, whole) = (Vec::new(), Source::new(record));
    let found = &mut |_, _: &Trail, link: Link| {
        lengths.push((link.len, link.rows));
        Ok(())
    };
    Search { memory, path: None, found }.visit(
        member.ty,
        0,
        &whole.member(*member),
        Counts::Record(record, members),
    )?;
    Ok(lengths)
}

/// An array that ends with a terminator.
#[derive(Clone, Copy)]
pub struct Terminated {
    pub array: Region,
    pub rule: LengthRule,
}

impl Terminated {
    /// As [`CountField::changed_length`], for a part of the array.
    pub fn changed_length(
        &self,
        written: Written,
        fetch: impl Fn(&Region) -> Result<Vec<u8>>,
    ) -> Result<Option<String>> {
        let found = self.rule.find_terminator(&overlaid(&self.array, fetch(&self.array)?, written));
        Ok((found != Ok(Some(self.array.len - 1)))
            .then(|| "that would move the array's terminator".to_owned()))
    }
}

/// `held`, the current records of `whole`, as they would be after `new` is written to `part`.
fn overlaid(whole: &Region, held: Vec<u8>, (part, new): Written) -> Vec<u8> {
    let lines = |region: &Region| region.spans(0).into_iter().flat_map(Span::lines);
    let (mut bytes, new, mut places) =
        (staged(whole, held), staged(part, new.to_vec()), Vec::from_iter(lines(whole)));
    places.sort_unstable_by_key(|place| place.image);
    for line in lines(part) {
        let later = &places[places.partition_point(|place| place.image_end() <= line.image)..];
        for place in later.iter().take_while(|place| place.image < line.image_end()) {
            let (start, end) = (place.image.max(line.image), place.image_end().min(line.image_end()));
            bytes[place.host + start - place.image..][..end - start]
                .copy_from_slice(&new[line.host + start - line.image..][..end - start]);
        }
    }
    unstaged(whole, &bytes)
}
