//! The global allocator whose memory can be pinned.

use std::alloc::{GlobalAlloc, Layout};

use mimalloc::MiMalloc;

use super::{HEAP, Heap};

/// A global allocator whose arrays a GPU copies by itself, with no staging and little work for the host.
///
/// It is mimalloc, with up to `cap` bytes that are pinned when a transfer first needs them and never given back to the
/// system. Beyond the cap, without a GPU, or anywhere but on Linux, memory is ordinary and is staged as usual.
/// [`Counters::zero_copy_bytes`](crate::Counters::zero_copy_bytes) tells how much was not.
///
/// The child of a `fork` must `exec`, as [`Command`](std::process::Command)'s does: it can see what its parent goes on to
/// write to the heap.
///
/// ```
/// use marshal_runtime::{Device, DeviceDeep, PinnedHeap};
///
/// #[global_allocator]
/// static HEAP: PinnedHeap = PinnedHeap::new(4 << 30);
///
/// # fn main() -> marshal_runtime::Result<()> {
/// let mut rows = vec![vec![1.0f32; 1000]; 1000];
/// let dev = rows.to_device(&Device::auto()?)?;
/// dev.read_into(&mut rows)
/// # }
/// ```
#[derive(Debug)]
pub struct PinnedHeap {
    cap: usize,
}

impl PinnedHeap {
    /// `cap` is rounded down to a multiple of 32 MiB. It takes only address space until it is used.
    pub const fn new(cap: usize) -> Self {
        Self { cap: cap & !(super::STEP_BYTES - 1) }
    }

    #[inline(always)]
    fn ready(&self) -> MiMalloc {
        HEAP.get_or_init(|| self.reserve());
        MiMalloc
    }

    #[cfg(target_os = "linux")]
    fn reserve(&self) -> Option<Heap> {
        use mimalloc::{Arena, ExternalMemory};

        let (memory, alias) = super::views::map(self.cap, Arena::min_alignment())?;
        // mimalloc must not give pages back, since the card would go on using the old ones.
        let facts = ExternalMemory { committed: true, zeroed: true, pinned: true, ..Default::default() };
        // SAFETY: the memory is new, so all zeros, can be read and written, and is never unmapped.
        unsafe { Arena::from_external_memory(memory, facts) }?;
        Some(Heap { host: memory.addr().get()..memory.addr().get() + self.cap, alias })
    }

    #[cfg(not(target_os = "linux"))]
    fn reserve(&self) -> Option<Heap> {
        None
    }
}

// SAFETY: every call goes to mimalloc as it is. `ready` neither allocates nor unwinds.
unsafe impl GlobalAlloc for PinnedHeap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        unsafe { self.ready().alloc(layout) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { self.ready().alloc_zeroed(layout) }
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        unsafe { MiMalloc.realloc(memory, layout, bytes) }
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { MiMalloc.dealloc(memory, layout) }
    }
}
