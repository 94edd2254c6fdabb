//! Maps the heap's pages twice, which takes a file in memory, and keeps a forked child from writing to them.

use std::ffi::c_int;
use std::ptr::NonNull;
use std::sync::OnceLock;

use libc::{MAP_FIXED, MAP_NORESERVE, MAP_PRIVATE, MAP_SHARED};

/// The file, and the program's view of it.
static VIEW: OnceLock<(c_int, usize, usize)> = OnceLock::new();

/// `bytes` of zeros at a multiple of `align`, and another address of the same pages. It must be called only once.
pub fn map(bytes: usize, align: usize) -> Option<(NonNull<[u8]>, usize)> {
    let (host, alias) = (reserve(bytes, align)?, reserve(bytes, align)?);
    // SAFETY: the name ends in a NUL, the file is new, and both ranges have just been reserved.
    let file = unsafe {
        let file = libc::memfd_create(c"marshal-heap".as_ptr(), libc::MFD_CLOEXEC);
        let is_mapped = file >= 0
            && libc::ftruncate(file, bytes.try_into().ok()?) == 0
            && [host, alias].iter().all(|view| map_file(view.as_ptr(), bytes, MAP_SHARED, file));
        is_mapped.then_some(file)?
    };
    VIEW.set((file, host.as_ptr().expose_provenance(), bytes)).ok()?;
    Some((NonNull::slice_from_raw_parts(host, bytes), alias.as_ptr().expose_provenance()))
}

extern "C" fn make_private() {
    if let Some(&(file, host, bytes)) = VIEW.get() {
        // SAFETY: the same bytes are at the same addresses afterwards, and the child has no other thread.
        if !unsafe { map_file(std::ptr::with_exposed_provenance_mut(host), bytes, MAP_PRIVATE, file) } {
            std::process::abort();
        }
    }
}

/// Runs before mimalloc's constructor, so that this handler comes before that one's, which writes to the heap.
#[used]
#[unsafe(link_section = ".init_array.00100")]
static AT_START: extern "C" fn() = {
    extern "C" fn register() {
        // SAFETY: the handler makes only calls that are safe after a fork.
        unsafe { libc::pthread_atfork(None, None, Some(make_private)) };
    }
    register
};

/// # Safety
///
/// Nothing relies on what is mapped at `start` now.
unsafe fn map_file(start: *mut u8, bytes: usize, sharing: c_int, file: c_int) -> bool {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, sharing | MAP_FIXED | MAP_NORESERVE);
    // SAFETY: the caller vouches for the range, and the advice changes no byte.
    unsafe {
        let is_mapped = libc::mmap(start.cast(), bytes, access, flags, file, 0) != libc::MAP_FAILED;
        libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE);
        is_mapped
    }
}

/// Addresses that nothing else will get.
fn reserve(bytes: usize, align: usize) -> Option<NonNull<u8>> {
    let flags = MAP_PRIVATE | libc::MAP_ANONYMOUS | MAP_NORESERVE;
    // SAFETY: the system chooses addresses that are free.
    let start =
        unsafe { libc::mmap(std::ptr::null_mut(), bytes.checked_add(align)?, libc::PROT_NONE, flags, -1, 0) };
    (start != libc::MAP_FAILED)
        .then(|| NonNull::new(start.cast::<u8>().map_addr(|at| at.next_multiple_of(align))))?
}
