//! Where a bare pointer's length comes from: the struct that holds it, or for a row of a `T**`, the struct
//! that holds the table.

use std::sync::Arc;

use super::Source;
use crate::layout::{Bounds, LengthRule, Member, Region, Type, WORD};

/// The lengths of the rows of one `T**`. The default is for elements that need none.
#[derive(Clone, Default, PartialEq)]
pub struct RowLengths(Option<Arc<Level>>);

#[derive(PartialEq)]
struct Level {
    lengths: Lengths,
    /// In a `T***`, the lengths of each row's own rows.
    inner: RowLengths,
}

#[derive(PartialEq)]
enum Lengths {
    Same(usize),
    Each(Vec<usize>),
}

impl RowLengths {
    pub const NONE: Self = Self(None);

    pub fn same(len: usize, inner: Self) -> Self {
        Self(Some(Arc::new(Level { lengths: Lengths::Same(len), inner })))
    }

    pub fn each(lengths: Vec<usize>, inner: Self) -> Self {
        Self(Some(Arc::new(Level { lengths: Lengths::Each(lengths), inner })))
    }

    #[inline]
    pub fn of(&self, row: usize) -> usize {
        self.0.as_ref().map_or(0, |level| match &level.lengths {
            Lengths::Same(len) => *len,
            Lengths::Each(lengths) => lengths[row],
        })
    }

    pub fn inner(&self) -> Self {
        self.0.as_ref().map(|level| level.inner.clone()).unwrap_or_default()
    }
}

/// Where the length of one bare pointer on the device is to be found.
#[derive(Clone, Copy)]
pub enum Counts<'a> {
    /// The bytes and members of the struct that holds the pointer.
    Record(&'a [u8], &'static [Member]),
    /// The pointer is the row with this index.
    Row(&'a RowLengths, usize),
}

/// An owned [`Counts`], for a pointer that is followed after its record's buffer has been reused.
pub enum HeldCounts {
    Record(Vec<u8>, &'static [Member]),
    Row(RowLengths, usize),
}

impl HeldCounts {
    pub fn get(&self) -> Counts<'_> {
        match self {
            Self::Record(record, members) => Counts::Record(record, members),
            Self::Row(lengths, row) => Counts::Row(lengths, *row),
        }
    }
}

impl Counts<'_> {
    pub fn hold(self) -> HeldCounts {
        match self {
            Self::Record(record, members) => HeldCounts::Record(record.to_vec(), members),
            Self::Row(lengths, row) => HeldCounts::Row(lengths.clone(), row),
        }
    }

    /// The length of a pointer that has no terminator.
    #[inline(always)]
    pub fn len(self, rule: LengthRule) -> Result<usize, String> {
        match (self, rule) {
            (Self::Record(record, members), LengthRule::Count(count)) => count.of(record, members),
            (Self::Record(..), _) => unreachable!("the derive gives a counted member a `Count`"),
            (Self::Row(lengths, row), _) => Ok(lengths.of(row)),
        }
    }

    /// The arrays that [`rows`](Self::rows) needs the bytes of, for a pointer to elements of type `row`.
    pub fn arrays(self, row: &Type, bounds: &Bounds) -> Result<Vec<Region>, String> {
        let rule = row.bare_pointer().map(|(bare, _)| bare.length);
        let (Self::Record(record, members), Some(LengthRule::PerRow(count))) = (self, rule) else {
            return Ok(Vec::new());
        };
        let locate = |member: Member| {
            let (bare, target) = member.ty.bare_pointer().expect("the derive lists only bare pointers");
            let address = Source::new(record).member(member).word(0);
            let len = if bare.nullable && address == 0 { Ok(0) } else { self.len(bare.length) };
            len.and_then(|len| bounds.locate(target(), address, len, None))
                .map_err(|reason| format!("its rows' lengths come from `{}`, but {reason}", member.name))
        };
        count.arrays.iter().map(|&index| locate(members[index])).collect()
    }

    /// Bytes charged against the aliasing limit for fetching one of [`arrays`](Self::arrays). Every table of
    /// a struct may use the same array, so its size is divided among them.
    pub fn cost(self, array: &Region) -> usize {
        let Self::Record(_, members) = self else { return array.bytes() };
        let pointers = members.iter().filter(|member| member.ty.bare_pointer().is_some());
        array.bytes() / pointers.map(|member| member.ty.size / WORD).sum::<usize>().max(1)
    }

    /// The lengths of a pointer's `len` elements of type `row`, if those are rows.
    pub fn rows(self, row: &Type, len: usize, arrays: &[Vec<u8>]) -> Result<RowLengths, String> {
        let Some((bare, target)) = row.bare_pointer().filter(|_| len > 0) else {
            return Ok(RowLengths::NONE);
        };
        let inner = || self.rows(target(), len, &[]);
        Ok(match (self, bare.length) {
            (_, LengthRule::Until(_) | LengthRule::Nul) => RowLengths::NONE,
            (Self::Row(lengths, _), _) => lengths.inner(),
            (Self::Record(..), LengthRule::UntilNull) => RowLengths::same(0, inner()?),
            (Self::Record(record, members), LengthRule::Count(count)) => {
                RowLengths::same(count.of(record, members).map_err(in_rows)?, inner()?)
            }
            (Self::Record(record, members), LengthRule::PerRow(count)) => {
                RowLengths::each((count.eval)(record, members, arrays, len)?, inner()?)
            }
        })
    }
}

/// Rewords a row's `reason` for an error that names the whole table.
#[cold]
pub fn in_rows(reason: String) -> String {
    format!("in each row, {reason}")
}
