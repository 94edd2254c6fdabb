//! What a walker writes in place of each pointer to a resident.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

/// The residents that a value may point to. A walk that copies fails at a pointer to any other.
#[derive(Default)]
pub struct Renaming {
    /// The new address of each, and the `identity_hash` of its type, by its old address.
    entries: FxHashMap<usize, (usize, u64)>,
    /// The old addresses that walks have met.
    held: Mutex<FxHashSet<usize>>,
}

/// A `Resident` of walk.cuh: the old and new address, the type, and whether the card has met it.
pub type ResidentRecord = [usize; 4];

impl Renaming {
    /// For a walk that leaves residents' pointers as they are.
    pub fn none() -> &'static Self {
        static NONE: LazyLock<Renaming> = LazyLock::new(Renaming::default);
        &NONE
    }

    pub fn add(&mut self, old: usize, new: usize, ty: u64) {
        self.entries.insert(old, (new, ty));
    }

    pub(super) fn rename(&self, old: usize, ty: u64) -> Option<usize> {
        let &(new, _) = self.entries.get(&old).filter(|(_, known)| *known == ty)?;
        self.held.lock().insert(old);
        Some(new)
    }

    /// In the order of the old addresses.
    pub(super) fn table(&self) -> Vec<ResidentRecord> {
        let mut table: Vec<_> =
            self.entries.iter().map(|(&old, &(new, ty))| [old, new, ty as usize, 0]).collect();
        table.sort_unstable();
        table
    }

    /// Notes what the card has met, from its copy of the `table`.
    pub(super) fn note_held(&self, table: &[ResidentRecord]) {
        self.held.lock().extend(table.iter().filter(|[.., is_held]| *is_held != 0).map(|[old, ..]| old));
    }

    /// The old addresses that walks have met since the last call.
    pub fn take_held(&self) -> FxHashSet<usize> {
        std::mem::take(&mut self.held.lock())
    }
}
