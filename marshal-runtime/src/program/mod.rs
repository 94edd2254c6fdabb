//! Kernels: their header, their source and their launch.

mod argument;
mod build;
mod code;
mod foreign;
mod global;
mod header;
mod kernel;
mod launch;
mod module;
mod signature;
mod source;

pub use argument::{ByValue, Elements, ElementsMut};
pub use build::Program;
pub use global::Global;
pub use header::Header;
pub use kernel::Kernel;
pub use module::Module;
pub use signature::{Arguments, Signature};
