//! Cloning, copying, compacting, saving and loading.

mod copies;
mod files;
mod formulas;
mod walkers;

use crate::support::walkers::{devices, saved};
