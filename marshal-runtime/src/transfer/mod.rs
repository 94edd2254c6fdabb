//! Moves images, and parts of them, between host values and an allocation.

mod bytes;
mod download;
mod overwrite;
mod read_piece;
mod records;
mod ring;
mod schedule;
pub mod scratch;
mod stream;
mod upload;
mod wave;

pub use download::{Download, Outcome, Strategy};
pub use overwrite::{mismatch, other_length, overwrite};
pub use read_piece::ReadKind;
pub use records::on_demand;
pub use ring::Ring;
pub use schedule::RingSizes;
pub use upload::upload;
