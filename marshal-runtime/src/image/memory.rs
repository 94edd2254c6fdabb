//! Looks up lengths that are not stored beside their pointers: those of terminated arrays and of rows.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::unpack::allowance;
use super::{Counts, RowLengths};
use crate::error::{Error, FieldPath, Result};
use crate::layout::{Bounds, LengthRule, Region, Type, WORD};

/// A search for a terminator starts with this many bytes, and takes `GROWTH` times as many after each miss.
const FIRST_SEARCH_BYTES: usize = 64;
const GROWTH: usize = 4;
/// How much is fetched for a small search, so that the strings after it need no copy of their own.
const AHEAD_BYTES: usize = 1024;

pub const NO_TERMINATOR: &str = "it has no terminator before the end of the value";

/// The part of `rest` to look for a terminator in, when its first `searched` elements had none.
pub fn next_search(rest: Region, searched: usize) -> Region {
    let wanted = (searched * GROWTH).max(FIRST_SEARCH_BYTES.div_ceil(rest.ty.size));
    rest.rows(0..wanted.min(rest.len))
}

/// Why a pointer's length is not known.
pub enum Unreadable {
    /// The device's data is invalid, for this reason.
    Invalid(String),
    Failed(Error),
}

impl From<String> for Unreadable {
    fn from(reason: String) -> Self {
        Self::Invalid(reason)
    }
}

impl Unreadable {
    pub fn at(self, path: &FieldPath) -> Error {
        match self {
            Self::Invalid(reason) => Error::data(path, reason),
            Self::Failed(error) => error,
        }
    }
}

type Fetch<'a> = Box<dyn Fn(Range<usize>) -> Result<Vec<u8>> + 'a>;

enum Bytes<'a> {
    /// A copy of the image without its scratch arrays.
    Held(&'a [u8]),
    Fetched(Fetch<'a>),
}

pub struct Memory<'a> {
    pub bounds: &'a Bounds,
    bytes: Bytes<'a>,
    pub history: History,
}

/// What a `Memory` keeps from one lookup to the next. Unlike that, it can go to another thread.
#[derive(Default)]
pub struct History {
    /// The last bytes fetched, and their position.
    window: (Vec<u8>, usize),
    /// Bytes searched or copied so far. They are limited, since any number of pointers can lead to one long
    /// array.
    spent: usize,
    /// The lengths of the long C strings so far, by address, so that a shared one is searched once.
    c_strings: FxHashMap<usize, usize>,
}

impl<'a> Memory<'a> {
    pub fn held(bounds: &'a Bounds, image: &'a [u8]) -> Self {
        Self { bounds, bytes: Bytes::Held(image), history: History::default() }
    }

    pub fn fetched(bounds: &'a Bounds, fetch: impl Fn(Range<usize>) -> Result<Vec<u8>> + 'a) -> Self {
        Self { bounds, bytes: Bytes::Fetched(Box::new(fetch)), history: History::default() }
    }

    /// The lengths of the `len` rows, of type `row`, in the table at `address`.
    pub(super) fn row_lengths(
        &mut self,
        row: &'static Type,
        address: usize,
        len: usize,
        counts: Counts,
    ) -> Result<RowLengths, Unreadable> {
        // Validate the table first, so that a bogus `len` cannot allocate a length for each row.
        self.spend(self.bounds.locate(row, address, len, None)?.bytes())?;
        let mut arrays = Vec::new();
        for array in counts.arrays(row, self.bounds)? {
            self.spend(counts.cost(&array))?;
            arrays.push(self.get(array.hull(), array.hull().end)?.to_vec());
        }
        Ok(counts.rows(row, len, &arrays)?)
    }

    /// The length of the array at `address`, with its terminator.
    pub(super) fn terminated_len(
        &mut self,
        ty: &'static Type,
        address: usize,
        rule: LengthRule,
    ) -> Result<usize, Unreadable> {
        let is_c_string = matches!(rule, LengthRule::Nul);
        if is_c_string && let Some(&len) = self.history.c_strings.get(&address) {
            return Ok(len);
        }
        let mut rest = self.bounds.rest(ty, address)?;
        if let Bytes::Held(image) = self.bytes {
            rest = rest.rows(0..rest.len.min(image.len().saturating_sub(rest.start()) / ty.size));
        }
        let mut searched = 0;
        while searched < rest.len {
            let region = next_search(rest, searched);
            let found =
                rule.find_terminator(self.get(region.rows(searched..region.len).hull(), rest.hull().end)?)?;
            self.spend(found.map_or(region.len - searched, |index| index + 1) * ty.size)?;
            if let Some(index) = found {
                let len = searched + index + 1;
                // The limit on aliasing allows each pointer four times its own bytes, which pays for a shorter one.
                self.history.c_strings.extend((is_c_string && len > 4 * WORD).then_some((address, len)));
                return Ok(len);
            }
            searched = region.len;
        }
        Err(NO_TERMINATOR.to_owned().into())
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.history.spent = self.history.spent.saturating_add(bytes);
        if self.history.spent > allowance(self.bounds.size) {
            return Err(
                "pointers share their targets so often that they cover over four times the value".into()
            );
        }
        Ok(())
    }

    /// The image's bytes in `range`. A fetch may read ahead as far as `end`.
    fn get(&mut self, range: Range<usize>, end: usize) -> Result<&[u8], Unreadable> {
        match &self.bytes {
            _ if range.is_empty() => Ok(&[]),
            Bytes::Held(image) => {
                Ok(image.get(range).ok_or_else(|| "its lengths lie in a scratch array".to_owned())?)
            }
            Bytes::Fetched(fetch) => {
                let (bytes, at) = &mut self.history.window;
                if range.start < *at || range.end > *at + bytes.len() {
                    let wider = range.start..range.end.max(end.min(range.start + AHEAD_BYTES));
                    (*bytes, *at) = (fetch(wider).map_err(Unreadable::Failed)?, range.start);
                }
                Ok(&bytes[range.start - *at..range.end - *at])
            }
        }
    }
}
