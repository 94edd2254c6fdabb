//! Follows every pointer of an image with no host value to go by: to clone it, compact it or report on it.
//!
//! The card's walker is fast, and leaves a value to the host's as soon as anything is unusual. The host's
//! takes every type and value, and names what is wrong. Where both succeed, they give the same bytes.

pub mod card;
mod checksum;
pub mod host;
mod packing;
pub mod ragged;
mod renaming;
mod usage;

pub use checksum::checksum;
pub use packing::Packing;
pub use renaming::Renaming;
pub use usage::{Tally, Usage};

use crate::backend::Allocation;
use crate::layout::{Bounds, Checks, Region};

/// What each target counts as against the limit on aliasing, beside its bytes. It keeps the list of targets in
/// proportion to the image, and any pointer of 8 bytes pays for it.
const BYTES_PER_TARGET: usize = 24;
/// A portable value's arenas take no room, so their bytes count against that limit only after this shift.
const ARENA_SHIFT: usize = 20;

/// walk.cuh has these numbers too.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    /// Every byte keeps its position, and every pointer moves by the same distance.
    Clone,
    Report,
    /// What is reachable gets new positions, in the order in which a read wants it.
    Compact,
    /// As `Compact`, without scratch arrays and the spare room of buffers and arenas.
    Read,
    /// Every pointer is listed, to be paired with those of another trace.
    Write,
}

/// A value in device memory.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    /// Where the walk starts. Only a read or a write on the card can start elsewhere than at the value's root.
    pub root: Region,
    pub memory: &'a Allocation,
    /// The addresses that its pointers have. They are not those of `memory` in a portable value.
    pub bounds: &'a Bounds,
    /// About how many pointers it has.
    pub pointers: usize,
    pub checks: Checks,
    pub residents: &'a Renaming,
    /// Its arenas are only their counters.
    pub is_portable: bool,
}
