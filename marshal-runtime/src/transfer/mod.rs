//! Moves images, and parts of them, between host values and an allocation.

mod download;
mod overwrite;
mod relocate;
mod ring;
mod upload;

pub use download::{Scope, download};
pub use overwrite::{other_length, overwrite};
pub use relocate::relocate;
pub use ring::Ring;
pub use upload::upload;
