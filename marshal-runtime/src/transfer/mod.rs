//! Moves images, and parts of them, between host values and an allocation.

mod batch;
mod download;
mod overwrite;
mod relocate;
mod ring;
mod upload;

pub use batch::Scope;
pub use download::{download, snapshot};
pub use overwrite::{other_length, overwrite};
pub use relocate::relocate;
pub use ring::{Ring, Sizes};
pub use upload::upload;
