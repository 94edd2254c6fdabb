//! A value as bytes: measuring, packing and unpacking. Nothing here knows about CUDA.
//!
//! docs/architecture.md explains how the parts fit together.

mod copy_list;
mod counts;
mod element;
mod link;
mod map;
mod memory;
mod near;
pub mod pack;
pub mod route;
pub mod shape;
pub mod sort;
mod transpose;
pub mod tuning;
pub mod unpack;

pub use copy_list::{Chunk, CopyList, HostType, LISTED_ROW_BYTES, Mapping, PinnedMemory};
pub use counts::{Counts, HeldCounts, RowLengths, in_rows};
pub use element::{
    Element, MOST_LEVELS, Sink, Slot, Source, as_bytes, as_bytes_mut, one_as_bytes, too_deep, type_of,
};
pub use link::{Link, Search, no_resident, variant_in};
pub use map::{ImageStats, Map, PlacedRun};
pub use memory::{History, Memory};
pub use near::Near;
pub use transpose::{records_in, staged, unstaged};
