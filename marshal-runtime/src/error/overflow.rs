//! A buffer or arena that had too little room.

use super::{FieldPath, subject};

/// One of the fields in an [`Error::Overflow`](super::Error::Overflow).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Overflow {
    /// Where it is, such as `cells[3].hits`.
    pub path: String,
    /// The room that kernels asked for: elements of a buffer, or bytes of an arena.
    pub wanted: usize,
    /// The room that it has, in the same unit.
    pub capacity: usize,
    unit: &'static str,
}

impl Overflow {
    pub(crate) fn of_buffer(path: &FieldPath, wanted: usize, capacity: usize) -> Self {
        Self { path: path.to_string(), wanted, capacity, unit: "elements" }
    }

    pub(crate) fn of_arena(path: &FieldPath, wanted: usize, capacity: usize) -> Self {
        Self { unit: "bytes", ..Self::of_buffer(path, wanted, capacity) }
    }
}

pub(super) fn message(all: &[Overflow]) -> String {
    let Some((Overflow { path, wanted, capacity, unit }, others)) = all.split_first() else {
        return "a field overflowed".to_owned();
    };
    let others = if others.is_empty() { String::new() } else { format!("; so did {} more", others.len()) };
    let field = subject(path);
    format!(
        "{field} overflowed: kernels wanted room for {wanted} {unit}, but its capacity is {capacity}{others}"
    )
}
