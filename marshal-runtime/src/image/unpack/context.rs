//! What the readers of one value share.

#![allow(unsafe_code)]

use std::sync::Arc;

use parking_lot::Mutex;

use super::deferred::{Deferred, Resources};
use super::limits::ReadLimits;
use super::placeholder::PlaceholderArcs;
use super::waiting::Waiting;
use crate::error::{Error, Overflow, Result};
use crate::image::pack::Erased;
use crate::image::tuning::Recycler;
use crate::image::{CopyList, PinnedMemory};
use crate::layout::{Bounds, Type};
use crate::workers::WorkerPool;

/// The residents that a value holds.
pub trait Residents: Sync {
    /// The one whose root is a `ty` at `address`.
    fn find(&self, address: usize, ty: &'static Type) -> Option<Erased>;
}

#[derive(Clone, Copy, Default)]
pub struct ReadOptions<'a> {
    pub residents: Option<&'a dyn Residents>,
    /// Whether the type that is read can hold a `Weak`.
    pub has_weak: bool,
    /// Whether the read is into a value of the user's, and not a new one.
    pub is_existing: bool,
    /// Set if a kernel is to fill the arrays that lie in this.
    pub pinned: Option<&'a Arc<dyn PinnedMemory>>,
    /// Whether heaps that have only such arrays are left unfetched.
    pub skips_heaps: bool,
    /// Whether the outermost `Arc`s wait for `take_waiting`. An error within one then lacks the start of its path.
    pub sorts_holders: bool,
}

pub struct ReadContext<'v, 'a> {
    pub(super) bounds: &'a Bounds,
    /// The bounds of the handle's own image. They differ from `bounds` when the read is of a repacked copy.
    pub(super) original: &'a Bounds,
    pub workers: &'a WorkerPool,
    pub options: ReadOptions<'a>,
    pub limits: ReadLimits,
    /// Each with its position in the image, which orders them whatever the threads do.
    pub(super) overflows: Mutex<Vec<(Option<usize>, Overflow)>>,
    pub(super) deferred: Deferred<'v>,
    /// The arrays that finished readers have left to a kernel. They are pending reads, and borrowed as long.
    pub lists: Mutex<Vec<CopyList>>,
    pub(super) waiting: Mutex<Vec<Waiting<'v>>>,
    /// The recyclers of finished readers, for later ones. One thread frees them when the read is over.
    pub(super) recyclers: Mutex<Vec<Recycler>>,
    /// The placeholder `Arc`s of finished readers. They can be large and live until the read is over, so later
    /// readers use them again.
    pub(super) placeholder_arcs: Mutex<Vec<PlaceholderArcs>>,
}

impl<'v, 'a> ReadContext<'v, 'a> {
    pub fn new(bounds: &'a Bounds, original: &'a Bounds, workers: &'a WorkerPool) -> Self {
        let (limits, (options, overflows, deferred, lists, waiting, recyclers, placeholder_arcs)) =
            (ReadLimits::of(original), Default::default());
        Self {
            bounds,
            original,
            workers,
            options,
            limits,
            overflows,
            deferred,
            lists,
            waiting,
            recyclers,
            placeholder_arcs,
        }
    }

    #[inline]
    pub(super) fn resources(&self) -> Resources<'_> {
        Resources { workers: self.workers, limits: &self.limits }
    }

    /// Does what has been deferred, and reports the fields that have overflowed. `outcome` is that of the read's waves.
    ///
    /// # Safety
    ///
    /// If `outcome` is a success, every pending read has been completed. Otherwise none will be.
    pub unsafe fn finish(&mut self, outcome: Result<()>) -> Result<()> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.deferred.finish(outcome, Resources { workers: self.workers, limits: &self.limits }) }?;
        let overflows = self.overflows.get_mut();
        if overflows.is_empty() {
            return Ok(());
        }
        overflows.sort_by_key(|(position, _)| *position);
        Err(Error::overflow(overflows.drain(..).map(|(_, overflow)| overflow).collect()))
    }
}
