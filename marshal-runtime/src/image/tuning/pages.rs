//! Large, fresh arrays of zeros, whose cost is their page faults.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};

use crate::error::{Error, Result};
use crate::image::Element;

pub const HUGE_PAGE: usize = 2 << 20;

/// From this size on, the allocator's memory comes straight from the system.
pub const LARGE_BYTES: usize = 2 * HUGE_PAGE;

/// `len` zeroed elements, or `None` if memory runs out. The pages are not touched here, so that the threads
/// which fill them share the page faults.
pub fn zeroed<T: Element>(len: usize) -> Option<Vec<T>> {
    assert!(T::MARSHAL_ZERO_IS_VALID && len > 0 && size_of::<T>() > 0);
    // SAFETY: the layout is not empty.
    let memory = std::ptr::NonNull::new(unsafe { alloc::alloc_zeroed(Layout::array::<T>(len).ok()?) })?;
    // SAFETY: that is the global allocator's memory for `len` elements, and zeros are valid ones.
    let items = unsafe { Vec::from_raw_parts(memory.as_ptr().cast(), len, len) };
    ask_for_huge_pages(&items);
    Some(items)
}

/// As `zeroed`, for a host copy of a whole image.
pub fn zeroed_bytes(len: usize) -> Result<Vec<u8>> {
    if len == 0 {
        return Ok(Vec::new());
    }
    zeroed(len).ok_or_else(no_memory)
}

pub fn no_memory() -> Error {
    Error::system("making a copy of the value on the host")(std::io::ErrorKind::OutOfMemory.into())
}

/// An empty vector that is about to be filled to `capacity`.
#[inline]
pub fn with_capacity<T>(capacity: usize) -> Vec<T> {
    let mut items = Vec::with_capacity(capacity);
    ask_for_huge_pages(items.spare_capacity_mut());
    items
}

/// Asks for huge pages for memory that is about to be written whole. Linux often gives them only on request.
pub fn ask_for_huge_pages<T>(_memory: &[T]) {
    #[cfg(target_os = "linux")]
    if size_of_val(_memory) >= LARGE_BYTES {
        let start = _memory.as_ptr().cast::<u8>();
        let skipped = start.align_offset(HUGE_PAGE);
        let bytes = (size_of_val(_memory) - skipped) / HUGE_PAGE * HUGE_PAGE;
        // SAFETY: the range is within the memory, and this advice changes no byte of it.
        unsafe { libc::madvise(start.wrapping_add(skipped).cast_mut().cast(), bytes, libc::MADV_HUGEPAGE) };
    }
}
