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
mod deque;
pub mod enums;
mod lock;
mod map;
mod marker;
pub mod opaque;
mod option;
mod pointer;
mod range;
mod record;
mod scalar;
mod scratch;
pub mod slice;
pub mod soa;
mod string;
mod tuple;
mod weak;

#[cfg(feature = "num-complex")]
mod complex;
#[cfg(feature = "glam")]
mod glam;
#[cfg(feature = "half")]
mod half;
#[cfg(feature = "ndarray")]
mod ndarray;

pub use address::DevicePointer;
pub use arena::Arena;
pub use scratch::Scratch;
