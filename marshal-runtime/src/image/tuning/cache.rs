//! Keeps a ring buffer out of the cores' own caches. The card reaches a line that one of them holds
//! at less than half the speed of any other.

#![allow(unsafe_code)]

/// Copies with non-temporal stores, which bypass the caches.
#[cfg(target_arch = "x86_64")]
pub fn stream(to: &mut [u8], from: &[u8]) {
    use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};

    assert_eq!(to.len(), from.len());
    let (head, body, tail) = bytemuck::pod_align_to_mut::<u8, __m128i>(to);
    let (first, rest) = from.split_at(head.len());
    let (middle, last) = rest.as_chunks::<16>();
    head.copy_from_slice(first);
    tail.copy_from_slice(last);
    // SAFETY: each store goes through a `&mut`, and the fence ends them before anything else can look.
    unsafe {
        body.iter_mut().zip(middle).for_each(|(to, from)| _mm_stream_si128(to, bytemuck::cast(*from)));
        _mm_sfence();
    }
}

/// Moves `bytes` to the cache that all cores share.
#[cfg(target_arch = "x86_64")]
pub fn demote(bytes: &[u8]) {
    for line in bytes.chunks(64) {
        // SAFETY: `cldemote` changes no memory, and is a no-op on a processor that lacks it.
        unsafe {
            std::arch::asm!("cldemote [{}]", in(reg) line.as_ptr(), options(nostack, preserves_flags, readonly))
        };
    }
}

#[cfg(not(target_arch = "x86_64"))]
pub fn stream(to: &mut [u8], from: &[u8]) {
    to.copy_from_slice(from);
}

#[cfg(not(target_arch = "x86_64"))]
pub fn demote(_: &[u8]) {}
