//! [`Element`](crate::image::Element) for the standard types and other crates', and what derived types call.

#![allow(unsafe_code)]

mod address;
mod arc;
mod arena;
mod array;
mod atomic;
pub mod bare;
pub mod buffer;
mod c_string;
mod cow;
mod crates;
mod duration;
pub mod encoding;
pub mod enums;
mod heap;
mod lock;
mod map;
mod marker;
pub mod opaque;
mod option;
pub mod pod;
mod pointer;
pub mod probe;
mod ragged;
mod range;
mod record;
mod result;
mod scalar;
mod scratch;
pub mod sequence;
pub mod slice;
pub mod soa;
mod stored_as;
mod string;
mod tuple;
mod weak;
mod wrappers;

pub use address::DevicePointer;
pub use arena::Arena;
pub use ragged::Ragged;
pub use scratch::Scratch;
pub use sequence::Sequence;
