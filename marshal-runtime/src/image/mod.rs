//! A value as bytes: measuring, packing and unpacking. Nothing here knows about CUDA.
//!
//! docs/internals.md explains how the parts fit together.

pub mod blank;
mod element;
mod link;
mod map;
mod measure;
mod pack;
mod pending;
mod piece;
mod plan;
mod prefetch;
pub mod route;
pub mod shape;
mod transpose;
mod unpack;

pub use element::{Element, Sink, Slot, Source, as_bytes, as_bytes_mut, type_of};
pub use link::{Link, variant_in};
pub use map::{Bounds, Map};
pub use pack::pack_flat;
pub use pending::Pending;
pub use plan::Plan;
pub use transpose::{copy_into, records_in, staged, unstaged};
pub use unpack::{Audit, Reader, Text, Window, unpack_flat};
