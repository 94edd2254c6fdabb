//! The root's own bytes, kept on the host so that a launch with `by_value` or `elements` need not wait for the device.

use std::sync::Arc;

use parking_lot::Mutex;

use super::image_bytes::ImageBytes;
use crate::error::Result;
use crate::layout::Bounds;

/// Who may know where the root is, and so write to it.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Exposure {
    /// Nobody: no pointer in the value leads there.
    None,
    /// A kernel has had it, and may have aimed one of the value's pointers at it. Any that writes can change it.
    #[default]
    Kernels,
    /// The program or a graph has had its address, so it can change at any time.
    Program,
}

#[derive(Default)]
pub struct RootCopy(Mutex<(Option<Arc<[u8]>>, Exposure)>);

impl RootCopy {
    /// After an upload of `bytes`, whose pointers have the `exposure`.
    pub fn reset(&mut self, bytes: Option<Arc<[u8]>>, exposure: Exposure) {
        if self.0.get_mut().1 < Exposure::Program {
            *self.0.get_mut() = (bytes, exposure);
        }
    }

    /// Before the host or a kernel writes to the root.
    pub fn forget(&self, exposure: Exposure) {
        let (bytes, known) = &mut *self.0.lock();
        *bytes = None;
        if exposure > *known {
            *known = exposure;
        }
    }

    /// The bytes for a kernel that `writes` through their pointers or not. They come from `fetch` if they may have changed.
    pub fn for_launch(&self, writes: bool, fetch: impl FnOnce() -> Result<Vec<u8>>) -> Result<Arc<[u8]>> {
        let known = self.0.lock().0.clone();
        let bytes = known.map_or_else(|| fetch().map(Arc::from), Ok)?;
        let (kept, exposure) = &mut *self.0.lock();
        let stays = *exposure == Exposure::None || (*exposure == Exposure::Kernels && !writes);
        *kept = stays.then(|| bytes.clone());
        Ok(bytes)
    }
}

/// An image of which only the root can be read.
pub struct OnlyRoot<'a>(pub &'a [u8], pub &'a Bounds);

impl ImageBytes for OnlyRoot<'_> {
    fn bounds(&self) -> &Bounds {
        self.1
    }

    fn read(&self, at: usize, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(&self.0[at..][..into.len()]);
        Ok(())
    }
}
