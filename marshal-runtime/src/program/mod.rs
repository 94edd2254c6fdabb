//! Kernels: their header, their source and their launch.

mod argument;
mod build;
mod header;
mod kernel;
mod signature;
mod source;

pub use argument::{ByValue, Elements, ElementsMut};
pub use build::Program;
pub use header::Header;
pub use kernel::Kernel;
pub use signature::{Arguments, Signature};
