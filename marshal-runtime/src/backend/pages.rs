//! Address space from the system, at an alignment that it does not offer.

use std::ffi::c_int;
use std::ptr::{self, NonNull};

/// Private pages of zeros, which are unmapped when this is dropped.
pub struct Pages {
    mapping: *mut libc::c_void,
    mapped_bytes: usize,
    pub start: NonNull<u8>,
}

impl Pages {
    pub fn new(bytes: usize, align: usize, access: c_int) -> Option<Self> {
        let (mapped_bytes, flags) = (bytes.checked_add(align)?, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the system chooses addresses that are free.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), mapped_bytes, access, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return None;
        }
        let start = NonNull::new(mapping.cast::<u8>().map_addr(|at| at.next_multiple_of(align)))?;
        Some(Self { mapping, mapped_bytes, start })
    }

    /// Asks for huge pages, and keeps these from a forked child. Before Linux 5.9 the parent's next write to a page that
    /// the two share would give it a copy, while the card kept the old one.
    pub fn ready_for_pinning(&self) -> bool {
        // SAFETY: the range is this one's, and no advice changes a byte of it.
        unsafe {
            libc::madvise(self.mapping, self.mapped_bytes, libc::MADV_HUGEPAGE);
            libc::madvise(self.mapping, self.mapped_bytes, libc::MADV_DONTFORK) == 0
        }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the range is this one's.
        unsafe { libc::munmap(self.mapping, self.mapped_bytes) };
    }
}
