//! Moves images, and parts of them, between host values and an allocation.

mod batch;
mod download;
mod herd;
mod overwrite;
mod pace;
mod records;
mod relocate;
mod ring;
pub mod scratch;
mod snapshot;
mod upload;
mod wave;

pub use batch::Scope;
pub use download::{Outcome, Paths, download};
pub use overwrite::{mismatch, other_length, overwrite};
pub use pace::Sizes;
pub use records::on_demand;
pub use relocate::relocate;
pub use ring::Ring;
pub use snapshot::snapshot;
pub use upload::upload;
