//! [`Element`](crate::image::Element) for the standard types, and what derived types call.

mod array;
pub mod counted;
pub mod enums;
mod marker;
mod option;
mod pointer;
pub mod raw;
mod scalar;
pub mod slice;
pub mod soa;
mod string;
mod tuple;
