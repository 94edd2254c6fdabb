//! The types that programs already have, family by family.

mod adapters;
mod buffers;
mod collections;
mod crates;
mod ecosystem;
mod encodings;
mod files;
mod generics;
mod hygiene;
mod keyed;
mod many_shared;
mod maps;
mod recursion;
mod sharing;
