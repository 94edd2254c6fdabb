//! Bare pointers: an address alone, whose length is somewhere else.

use std::panic::{self, UnwindSafe};

use super::{Kind, Member, Pointer, Target, Term, Type, WORD};

#[derive(Clone, Copy)]
pub struct Bare {
    pub length: LengthRule,
    pub host: HostPointer,
    /// Whether null means that there is no array, whatever its length would be.
    pub nullable: bool,
    /// Whether the target is a scratch array, which is never copied.
    pub is_scratch: bool,
}

/// What the host has for a bare pointer.
#[derive(Clone, Copy, PartialEq)]
pub enum HostPointer {
    Owned,
    RawMut,
    RawConst,
}

/// Where a length comes from. The rows of a `T**` take theirs from the struct that holds the `T**`.
#[derive(Clone, Copy)]
pub enum LengthRule {
    Count(Count),
    PerRow(RowCount),
    /// The array ends with the first element that is a terminator.
    Until(FindTerminator),
    /// As `Until`, for a C string.
    Nul,
    /// A table of pointers ends with a null one, which its length does not count.
    UntilNull,
}

/// Gives the index of the first terminator in an array's bytes.
pub type FindTerminator = fn(&[u8]) -> Result<Option<usize>, String>;

/// A length that is an expression over the members beside a pointer.
#[derive(Clone, Copy)]
pub struct Count {
    /// Indices of the members that `eval` looks at.
    pub reads: &'static [usize],
    /// Takes the enclosing struct's bytes and members.
    pub eval: fn(&[u8], &[Member]) -> Result<usize, String>,
    /// Adds the same expression in postfix order, for the card.
    pub terms: fn(&mut Vec<Term>),
}

/// As [`Count`], for a length that depends on the index of a row.
#[derive(Clone, Copy)]
pub struct RowCount {
    pub reads: &'static [usize],
    /// Indices of the bare pointers whose elements `eval` looks at.
    pub arrays: &'static [usize],
    pub eval: RowLengthsFn,
}

/// Takes the enclosing struct's bytes and members, the bytes of each array, and the number of rows.
type RowLengthsFn = fn(&[u8], &[Member], &[Vec<u8>], usize) -> Result<Vec<usize>, String>;

/// Turns a panic in the user's expression into an error, since a kernel may have left a zero for it to divide by.
#[inline(always)]
fn guarded<R>(key: &str, eval: impl FnOnce() -> Result<R, String> + UnwindSafe) -> Result<R, String> {
    panic::catch_unwind(eval)
        .unwrap_or_else(|_| Err(format!("its `{key}` expression panicked on the device's values")))
}

impl Count {
    #[inline(always)]
    pub fn of(&self, record: &[u8], members: &[Member]) -> Result<usize, String> {
        guarded("len", || (self.eval)(record, members))
    }
}

impl LengthRule {
    pub const fn is_terminated(self) -> bool {
        matches!(self, Self::Until(_) | Self::Nul | Self::UntilNull)
    }

    /// The index of the first terminator among the elements in `bytes`.
    #[inline]
    pub fn find_terminator(self, bytes: &[u8]) -> Result<Option<usize>, String> {
        match self {
            Self::Until(find) => guarded("until", || find(bytes)),
            Self::Nul => Ok(memchr::memchr(0, bytes)),
            Self::UntilNull => Ok(bytes.chunks_exact(WORD).position(|word| word == [0; WORD])),
            Self::Count(_) | Self::PerRow(_) => unreachable!("a counted array has no terminator"),
        }
    }
}

impl Type {
    /// The bare pointer that this type is, or is an array of.
    #[inline]
    pub fn bare_pointer(&self) -> Option<(Bare, Target)> {
        match self.kind {
            Kind::Pointer(Pointer::Bare(bare), target) => Some((bare, target)),
            Kind::Array(element, _) => element.bare_pointer(),
            _ => None,
        }
    }

    /// The indices of the `members` that this bare pointer's length, and its rows' lengths, depend on.
    pub fn length_sources(&self, members: &[Member]) -> Vec<usize> {
        let Some((bare, target)) = self.bare_pointer() else { return Vec::new() };
        let mut sources = target().length_sources(members);
        match bare.length {
            LengthRule::Count(count) => sources.extend(count.reads),
            LengthRule::PerRow(RowCount { reads, arrays, .. }) => {
                sources.extend(reads.iter().chain(arrays));
                sources.extend(arrays.iter().flat_map(|&array| members[array].ty.length_sources(members)));
            }
            LengthRule::Until(_) | LengthRule::Nul | LengthRule::UntilNull => {}
        }
        sources.sort_unstable();
        sources.dedup();
        sources
    }
}
