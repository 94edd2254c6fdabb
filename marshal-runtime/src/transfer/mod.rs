//! Moves images, and parts of them, between host values and an allocation.

mod bytes;
mod download;
mod lines;
mod overwrite;
mod read_piece;
mod records;
mod ring;
mod schedule;
pub mod scratch;
mod sparse;
mod stream;
mod upload;
mod wave;
mod zero_copy;

pub use download::{Download, Outcome, Strategy, read_from};
pub use lines::{Bus, Moves};
pub use overwrite::{mismatch, other_length, overwrite};
pub use read_piece::ReadKind;
pub use ring::Ring;
pub use schedule::RingSizes;
pub use upload::{upload, upload_keeping_front};
