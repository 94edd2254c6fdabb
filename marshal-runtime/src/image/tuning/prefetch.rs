//! Hints for loops that go through memory field by field.
//!
//! Such a loop has too few loads in flight to hide the memory's latency, and the hardware's own
//! prefetcher stops at every page. Looking past the end of a small array pays too, since the next
//! one was usually allocated right after it.

#![allow(unsafe_code)]

use std::ops::Deref;

use crate::image::Element;
use crate::layout::{HostLayout, Owner};

/// How far ahead to look in the user's memory, and in a ring buffer.
const VALUE_AHEAD: usize = 4096;
const BUFFER_AHEAD: usize = 1024;
pub const ITEMS_AHEAD: usize = 16;
const NEAR_BYTES: usize = 64 << 10;
const TARGET_BYTES: usize = 192;

#[inline(always)]
pub fn value<T: ?Sized>(item: &T) {
    hint::<false>(std::ptr::from_ref(item).cast::<i8>().wrapping_add(VALUE_AHEAD));
}

/// Prefetches the allocations after `items`, which is about to be resized, as its neighbours will be.
#[inline(always)]
pub fn later_blocks<T>(items: &[T]) {
    if !items.is_empty() {
        lines(
            items.as_ptr().cast::<u8>().wrapping_add(VALUE_AHEAD),
            size_of_val(items).min(VALUE_AHEAD) + 64,
        );
    }
}

/// Prefetches the memory before a new allocation. The allocator hands freed ones out in reverse order, and
/// reads each before it does.
#[inline(always)]
pub fn earlier_blocks<T: ?Sized>(block: &T) {
    hint::<false>(std::ptr::from_ref(block).cast::<i8>().wrapping_sub(VALUE_AHEAD));
}

/// For a loop through `rest` whose items lead to scattered memory: prefetches the `target` of a later one.
#[inline(always)]
pub fn later<T, U>(rest: &[T], target: impl FnOnce(&T) -> *const U) {
    if let Some(item) = rest.get(ITEMS_AHEAD) {
        lines(target(item).cast(), size_of::<U>().clamp(1, 128));
    }
}

/// The layout of a `P`, for [`later_target`].
pub const fn owner<P: Deref>(is_measured: bool) -> HostLayout {
    HostLayout::Owner(Owner { offset: 0, target: target_of::<P>, is_measured, is_text: false })
}

/// The layout of a string, for [`later_text`].
pub const fn text<P: Deref>() -> HostLayout {
    HostLayout::Owner(Owner { offset: 0, target: target_of::<P>, is_measured: false, is_text: true })
}

#[inline(always)]
unsafe fn target_of<P: Deref>(pointer: *const u8) -> *const u8 {
    // SAFETY: by `Owner`'s contract it is a live `P`.
    std::ptr::from_ref(unsafe { &**pointer.cast::<P>() }).cast()
}

/// For a read that has `rest` to go: prefetches a later item's string. Those that an earlier read has recycled are out of
/// order, but too near for any test to be predictable.
#[inline(always)]
pub fn later_text<T: Element>(rest: &[T]) {
    if let Some(Owner { offset, target, .. }) = const { T::MARSHAL_HOST_LAYOUT.first_owner(true) }
        && let Some(item) = rest.get(2 * ITEMS_AHEAD)
    {
        // SAFETY: by `Element`'s contract a `T` has such a pointer at this offset.
        let text = unsafe { target(std::ptr::from_ref(item).cast::<u8>().add(offset)) };
        // A placeholder dangles, and every hint for an address that is not mapped walks the page tables.
        if text != std::ptr::dangling() {
            hint::<true>(text.cast());
        }
    }
}

/// For a loop that is at `items[row]`: prefetches what a later one owns, which may be anywhere. If the loop
/// `only_measures`, that is left out unless it will be read.
#[inline(always)]
pub fn later_target<T: Element>(items: &[T], row: usize, only_measures: bool) {
    if let Some(Owner { offset, target, is_measured, .. }) =
        const { T::MARSHAL_HOST_LAYOUT.first_owner(false) }
        && (is_measured || !only_measures)
        && let Some(item) = items.get(row + ITEMS_AHEAD)
    {
        // SAFETY: by `Element`'s contract a `T` has such a pointer at this offset.
        let target = |item: &T| unsafe { target(std::ptr::from_ref(item).cast::<u8>().add(offset)) };
        // Targets that were allocated in order need no help, and short ones would only be slowed by it.
        if target(item).addr().abs_diff(target(&items[row]).addr()) > NEAR_BYTES {
            self::target(target(item));
        }
    }
}

/// Prefetches the first bytes of a target, and the counts that an `Arc` has before it.
#[inline(always)]
pub fn target(address: *const u8) {
    lines(address.wrapping_sub(16), TARGET_BYTES);
}

#[inline(always)]
pub fn buffer(bytes: &[u8]) {
    hint::<true>(bytes.as_ptr().cast::<i8>().wrapping_add(BUFFER_AHEAD));
}

/// Prefetches `len` bytes at `start`, which need not be a valid address.
#[inline(always)]
pub fn lines(start: *const u8, len: usize) {
    for line in (0..len).step_by(64) {
        hint::<true>(start.cast::<i8>().wrapping_add(line));
    }
}

#[inline(always)]
#[cfg(target_arch = "x86_64")]
fn hint<const SOON: bool>(address: *const i8) {
    use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
    // SAFETY: a prefetch never faults, whatever the address.
    unsafe { if SOON { _mm_prefetch::<_MM_HINT_T0>(address) } else { _mm_prefetch::<_MM_HINT_T1>(address) } }
}

#[inline(always)]
#[cfg(not(target_arch = "x86_64"))]
fn hint<const SOON: bool>(_: *const i8) {}
