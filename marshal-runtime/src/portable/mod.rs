//! A value as bytes that hold no address: in device memory, in a file, or on the way to another process.

mod buffer;
mod bundle;
mod convert;
mod file;
mod fingerprint;
mod header;
mod in_memory;

pub use buffer::Portable;
