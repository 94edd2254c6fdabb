//! Copies an image to the host as it is, for what has no value to read it into.

use super::pace::Pace;
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::pages;

/// The first `size` bytes of `memory`.
pub fn snapshot(ring: &Ring, memory: &Allocation, size: usize) -> Result<Vec<u8>> {
    let mut image = pages::zeroed_bytes(size)?;
    ring.fetch(
        memory,
        Pace::APART,
        Load::of_chunks(image.chunks_mut(ring.largest_load())),
        |chunk, bytes| {
            chunk.copy_from_slice(bytes);
            Ok(())
        },
    )?;
    Ok(image)
}
