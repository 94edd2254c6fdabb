//! Has the card move runs that were packed early to their places, and give their pointers addresses.

#![allow(unsafe_code)]

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use super::CardSettings;
use crate::backend::{Allocation, Builtin, CountedBackend, Function, LaunchShape};
use crate::error::Result;

/// Apart from the walker, which takes the driver far longer to compile than an upload should.
static CODE: Builtin = Builtin {
    number: 1,
    kernels: &["relocate"],
    ptx: concat!(include_str!("relocate.ptx"), "\0"),
    source: include_str!("relocate.cu"),
    headers: &[],
};

/// A copy between device addresses. relocate.cu has it too.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Move {
    pub to: usize,
    /// Null for zeros.
    pub from: usize,
    pub bytes: usize,
    /// Null, or a bitmap of the words that are pointers. The first word has the bit `first_mark`.
    pub marks: usize,
    pub first_mark: usize,
    /// A pointer is an offset from this address, or the index of a hole counted from `first_hole`.
    pub heap: usize,
    pub first_hole: usize,
}

pub struct Relocator<'a> {
    kernel: &'a dyn Function,
    settings: CardSettings,
}

impl<'a> Relocator<'a> {
    /// `None` if the card cannot load the kernel.
    pub fn new(backend: &'a Arc<CountedBackend>, settings: CardSettings) -> Option<Self> {
        Some(Self { kernel: &*backend.builtin(&CODE)?[0], settings })
    }

    /// Queues the `moves` at the start of `list`, which has the holes' addresses after them.
    ///
    /// # Safety
    ///
    /// All that the moves name is live until the kernel has run, and none writes what another uses. One with marks is
    /// of whole, aligned words, and its holes are in the list.
    pub unsafe fn run(&self, list: &Allocation, moves: usize) -> Result<()> {
        let CardSettings { most_blocks, block_threads, .. } = self.settings;
        let (grid, block) = ([moves.min(most_blocks) as u32, 1, 1], [block_threads as u32, 1, 1]);
        let arguments = [list.bounds().base, moves].map(|word| word.to_le_bytes().to_vec());
        // SAFETY: those are the kernel's parameters, and the caller vouches for the list.
        unsafe { self.kernel.launch(LaunchShape { grid, block, shared_bytes: 0 }, &arguments) }
    }
}
