//! Maps the heap's pages twice, which takes a file in memory, and keeps a forked child from writing to them.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use libc::{MAP_PRIVATE, MAP_SHARED};

use crate::backend::pages::Pages;

/// The program's view of the file.
struct View {
    file: OwnedFd,
    identity: (libc::dev_t, libc::ino_t),
    start: usize,
    bytes: usize,
}

static VIEW: OnceLock<View> = OnceLock::new();

/// `bytes` of zeros at a multiple of `align`, and another address of the same pages. Only the first call gives any.
pub fn map(bytes: usize, align: usize) -> Option<(NonNull<u8>, usize)> {
    let (file, reserve) = (new_file(bytes)?, || Pages::new(bytes, align, libc::PROT_NONE));
    let views = [reserve()?, reserve()?];
    let [host, alias] = views.each_ref().map(|view| view.start);
    // SAFETY: both ranges have just been reserved.
    let is_mapped =
        [host, alias].iter().all(|view| unsafe { map_file(view.as_ptr(), bytes, MAP_SHARED, &file) });
    let identity = identity(&file).filter(|_| is_mapped)?;
    VIEW.set(View { file, identity, start: host.as_ptr().expose_provenance(), bytes }).ok()?;
    std::mem::forget(views);
    Some((host, alias.as_ptr().expose_provenance()))
}

fn new_file(bytes: usize) -> Option<OwnedFd> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the limit has a place, the name ends in a NUL, and the descriptor is new.
    unsafe {
        // A file over the limit would kill the process.
        libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit);
        let file = libc::memfd_create(c"marshal-heap".as_ptr(), libc::MFD_CLOEXEC);
        let file = (file >= 0).then(|| OwnedFd::from_raw_fd(file))?;
        (bytes as u64 <= limit.rlim_cur && libc::ftruncate(file.as_raw_fd(), bytes.try_into().ok()?) == 0)
            .then_some(file)
    }
}

fn identity(file: &OwnedFd) -> Option<(libc::dev_t, libc::ino_t)> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the status has a place, which a call that succeeds has filled.
    let status =
        unsafe { (libc::fstat(file.as_raw_fd(), status.as_mut_ptr()) == 0).then(|| status.assume_init()) }?;
    Some((status.st_dev, status.st_ino))
}

/// # Safety
///
/// Nothing relies on what is mapped at `start` now.
unsafe fn map_file(start: *mut u8, bytes: usize, sharing: c_int, file: &OwnedFd) -> bool {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, sharing | libc::MAP_FIXED | libc::MAP_NORESERVE);
    // SAFETY: the caller vouches for the range, and the advice changes no byte.
    unsafe {
        let is_mapped =
            libc::mmap(start.cast(), bytes, access, flags, file.as_raw_fd(), 0) != libc::MAP_FAILED;
        libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE);
        is_mapped
    }
}

extern "C" fn make_private() {
    static IS_PRIVATE: AtomicBool = AtomicBool::new(false);
    let Some(view) = VIEW.get().filter(|_| !IS_PRIVATE.swap(true, Ordering::Relaxed)) else { return };
    let start = std::ptr::with_exposed_provenance_mut(view.start);
    // Other code may have closed the descriptor. The child would then write to its parent's heap.
    let is_same_file = identity(&view.file) == Some(view.identity);
    // SAFETY: a shared view of the same file is there now, so the bytes stay. The child has no other thread.
    let is_private = is_same_file && unsafe { map_file(start, view.bytes, MAP_PRIVATE, &view.file) };
    if !is_private {
        std::process::abort();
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
