//! What a walker writes in place of each pointer to a resident.

use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::{Pod, Zeroable};

/// The residents that a value may point to. A walk that copies fails at a pointer to any other.
pub struct Renaming {
    /// In the order of their old addresses.
    pub(super) entries: Vec<Entry>,
    /// Whether a walk has met each.
    is_held: Vec<AtomicBool>,
}

/// As walk.cuh has it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry {
    old: usize,
    new: usize,
    ty: u64,
    /// Set by the card, in its copy.
    pub is_held: usize,
}

impl Renaming {
    /// For a walk that leaves residents' pointers as they are.
    pub fn none() -> &'static Self {
        static NONE: Renaming = Renaming { entries: Vec::new(), is_held: Vec::new() };
        &NONE
    }

    /// From each resident's old and new address, and the `identity_hash` of its type.
    pub fn new(residents: impl Iterator<Item = (usize, usize, u64)>) -> Self {
        let mut entries: Vec<_> =
            residents.map(|(old, new, ty)| Entry { old, new, ty, is_held: 0 }).collect();
        entries.sort_unstable_by_key(|entry| entry.old);
        Self { is_held: entries.iter().map(|_| false.into()).collect(), entries }
    }

    fn index_of(&self, old: usize) -> Option<usize> {
        self.entries.binary_search_by_key(&old, |entry| entry.old).ok()
    }

    pub(super) fn rename(&self, old: usize, ty: u64) -> Option<usize> {
        let index = self.index_of(old).filter(|&index| self.entries[index].ty == ty)?;
        self.note_held(index);
        Some(self.entries[index].new)
    }

    pub(super) fn note_held(&self, index: usize) {
        self.is_held[index].store(true, Ordering::Relaxed);
    }

    /// Whether a walk has found a pointer to the resident at `old`.
    pub fn is_held(&self, old: usize) -> bool {
        self.index_of(old).is_some_and(|index| self.is_held[index].load(Ordering::Relaxed))
    }
}
