//! Moves images, and parts of them, between host values and an allocation.

mod batch;
mod bytes;
mod download;
mod overwrite;
mod pace;
mod records;
mod ring;
pub mod scratch;
mod stream;
mod upload;
mod wave;

pub use batch::Scope;
pub use download::{Download, Outcome, Strategy};
pub use overwrite::{mismatch, other_length, overwrite};
pub use pace::Sizes;
pub use records::on_demand;
pub use ring::Ring;
pub use upload::upload;
