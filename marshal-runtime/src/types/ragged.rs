//! Arrays of any lengths, end to end.

use super::record::{builtin, record};
use crate::layout::Name;

/// What [`Field::flatten`](crate::Field::flatten) makes: row `i` is `values[offsets[i]..offsets[i + 1]]`.
///
/// This is the form of a CSR matrix's rows, CUB's segments, Arrow's lists and PyTorch's jagged tensors.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ragged<O, T> {
    /// One for each row, and then the number of values.
    pub offsets: Vec<O>,
    /// The elements of all rows.
    pub values: Vec<T>,
}

record!(
    [O, T] Ragged<O, T>, Name { builtin: false, ..builtin!("Ragged", O, T) }, 1,
    { 0 offsets offsets: Vec<O>, 1 values values: Vec<T> }
);
