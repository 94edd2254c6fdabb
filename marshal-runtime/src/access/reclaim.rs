//! Takes back the room that edits have given up, by a repack that leaves the root where it is.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::store::Store;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::Map;
use crate::layout::{Checks, Reach, WORD};
use crate::walk::Image;
use crate::walk::card::Destination;

/// Edits may take this much, and a quarter more than the value had, before a repack. So the largest array can grow
/// without one, and their cost is in proportion to what the edits wrote.
const FREE_BYTES: usize = 4 << 20;

/// What edits know of a value's memory. It holds until the value is next uploaded or moved.
#[derive(Default)]
pub struct EditSpace {
    /// Positions that have been added to the image and not yet used.
    pub free: Range<usize>,
    /// For each array that an edit has left room after, by its address: the bytes that it has, and those that it can.
    pub arrays: FxHashMap<usize, (usize, usize)>,
    /// The bytes of the residents that edits have added. Only a repack finds out which are still held.
    pub resident_bytes: usize,
    /// What edits had taken when a repack last failed.
    taken_at_failure: usize,
}

/// A repacked image that has yet to be written to its memory.
enum Repacked {
    /// The first so many bytes of this.
    OnDevice(Allocation, usize),
    OnHost(Vec<u8>),
}

impl Store {
    pub fn reclaim_if_due(&mut self) -> Result<()> {
        let Map { bounds, edited_bytes, .. } = self.map()?;
        let (before, taken) = (
            bounds.size - edited_bytes,
            edited_bytes - self.edit_space.free.len() + self.edit_space.resident_bytes,
        );
        if taken > (before + before / 4 + FREE_BYTES).max(2 * self.edit_space.taken_at_failure) {
            self.edit_space.taken_at_failure = taken;
            self.reclaim()?;
        }
        Ok(())
    }

    /// A value that cannot be repacked, as when a kernel has damaged it or the device is full, stays as it is. An error
    /// leaves it incomplete.
    pub(super) fn reclaim(&mut self) -> Result<()> {
        let _span = span!("reclaim");
        let renaming = self.residents.renaming(|address| address);
        let prepared = self
            .image(Checks::NONE)
            .and_then(|image| self.repack_at_home(Image { residents: &renaming, ..image }));
        let Ok((memory, map, repacked)) = prepared else { return Ok(()) };
        self.map = None;
        match repacked {
            Repacked::OnDevice(copy, bytes) => memory.fill(0..bytes, Some(&copy)),
            Repacked::OnHost(bytes) => self.device.send_repacked(&memory, &bytes, map.bounds.size),
        }?;
        self.replace(memory, map);
        self.residents.keep_held(&renaming);
        Ok(())
    }

    /// The image goes back into the root's allocation if it fits. If not, the rest of that is room for later edits.
    fn repack_at_home(&self, image: Image) -> Result<(Allocation, Map, Repacked)> {
        let (device, home, root_bytes) =
            (&self.device, &self.memory, self.root.size.max(1).next_multiple_of(WORD));
        let destination = Destination::Home { address: self.address(), capacity: home.capacity() };
        if let Some((copy, mut map)) = device.repack_on_the_card(image, destination)? {
            let (memory, bytes) = match copy.size() {
                size if size <= home.capacity() => (home.untrimmed(), size),
                _ => (home.with_body(root_bytes, &copy), root_bytes),
            };
            map.move_to(memory.bounds());
            return Ok((memory, map, Repacked::OnDevice(copy, bytes)));
        }
        device.on_the_host(image, |host_image| {
            let (memory, map, bytes) =
                device.repack_on_the_host(host_image, |repacked| match repacked.packing.size {
                    size if device.split_limits.separate => Allocation::separate(
                        &device.backend,
                        &repacked.blocks(),
                        size.max(home.capacity()),
                        Some(home),
                    ),
                    size if size <= home.capacity() => Ok(home.untrimmed()),
                    size => Ok(home.with_body(
                        root_bytes,
                        &Allocation::new(&device.backend, size, Reach::of(self.root).align)?,
                    )),
                })?;
            Ok((memory, map, Repacked::OnHost(bytes)))
        })
    }
}
