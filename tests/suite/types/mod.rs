//! The types that programs already have, family by family.

mod adapters;
mod buffers;
mod collections;
mod ecosystem;
mod generics;
mod hygiene;
mod maps;
mod recursion;
mod sharing;
