//! The global allocator whose memory can be pinned.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr;

use mimalloc::{Arena, MiMalloc};

use super::{HEAP, Heap, STEP_BYTES, large};

/// No arena of mimalloc's is known to refuse fewer bytes than this.
const LARGE_BYTES: usize = 4 * STEP_BYTES;

/// A global allocator whose arrays a GPU copies by itself, with no staging and little work for the host.
///
/// It is mimalloc, on memory that is never given back to the system. Up to `cap` bytes are pinned, as transfers first
/// need them. Beyond the cap, without a GPU, or anywhere but on Linux, memory is ordinary and is staged as usual.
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
        Self { cap: cap & !(STEP_BYTES - 1) }
    }

    #[inline(always)]
    fn heap(&self) -> Option<&'static Heap> {
        HEAP.get_or_init(|| self.reserve()).as_ref()
    }

    #[cfg(target_os = "linux")]
    fn reserve(&self) -> Option<Heap> {
        use mimalloc::{ExternalMemory, sys};

        let (start, alias) = super::views::map(self.cap.checked_mul(2)?, Arena::min_alignment())?;
        // mimalloc must not give pages back, since the card would go on using the old ones.
        let facts = ExternalMemory { committed: true, zeroed: true, pinned: true, ..Default::default() };
        // SAFETY: the memory is new, so all zeros, can be read and written, and is never unmapped. No other thread is
        // in the allocator yet.
        unsafe {
            Arena::from_external_memory(ptr::NonNull::slice_from_raw_parts(start, self.cap), facts)?;
            // Otherwise a large vector leaves the arena when it grows.
            sys::mi_option_set(sys::mi_option_remap_threshold, 0);
        }
        Some(Heap { host: start.addr().get()..start.addr().get() + 2 * self.cap, alias })
    }

    #[cfg(not(target_os = "linux"))]
    fn reserve(&self) -> Option<Heap> {
        None
    }

    /// Memory in the heap's second half, if `layout` needs that and it has room, and whether it is all zeros.
    #[inline(always)]
    fn large(&self, layout: Layout) -> Option<(*mut u8, bool)> {
        let heap = self.heap().filter(|_| is_large(layout.size()) && layout.align() <= 4096)?;
        let (offset, is_fresh) = large::take(layout.size(), heap.cap())?;
        Some((ptr::with_exposed_provenance_mut(heap.host.start + heap.cap() + offset), is_fresh))
    }
}

#[inline(always)]
fn is_large(bytes: usize) -> bool {
    bytes >= LARGE_BYTES && bytes + STEP_BYTES > Arena::max_object_size()
}

/// Where an allocation is in the heap's second half, if it is there.
#[inline(always)]
fn large_offset(memory: *mut u8, bytes: usize) -> Option<usize> {
    let heap = (bytes >= LARGE_BYTES).then(|| Heap::with(&(memory.addr()..memory.addr() + bytes)))??;
    memory.addr().checked_sub(heap.host.start + heap.cap())
}

// SAFETY: an allocation is mimalloc's or has steps to itself, which start at a page, and its address says which. Nothing
// here allocates or unwinds.
unsafe impl GlobalAlloc for PinnedHeap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise is the same.
        self.large(layout).map_or_else(|| unsafe { MiMalloc.alloc(layout) }, |(memory, _)| memory)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above, and the memory that `large` gives has the layout's bytes.
        unsafe {
            let Some((memory, is_fresh)) = self.large(layout) else { return MiMalloc.alloc_zeroed(layout) };
            memory.write_bytes(0, if is_fresh { 0 } else { layout.size() });
            memory
        }
    }

    #[inline]
    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: the caller vouches for the memory, and that `bytes` make a layout. The new memory is apart from the old.
        unsafe {
            if large_offset(memory, layout.size()).is_none() && !is_large(bytes) {
                return MiMalloc.realloc(memory, layout, bytes);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(bytes, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(memory, bytes.min(layout.size()));
                self.dealloc(memory, layout);
            }
            moved
        }
    }

    #[inline]
    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        match large_offset(memory, layout.size()) {
            Some(offset) => large::give_back(offset..offset + layout.size()),
            // SAFETY: the caller vouches for the memory, which is mimalloc's.
            None => unsafe { MiMalloc.dealloc(memory, layout) },
        }
    }
}
