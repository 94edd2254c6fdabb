//! What the readers of one value share.

use parking_lot::Mutex;

use super::deferred::Deferred;
use super::limits::ReadLimits;
use super::placeholder::PlaceholderArcs;
use crate::image::tuning::Recycler;
use crate::layout::Bounds;
use crate::workers::WorkerPool;

pub struct ReadContext<'v, 'a> {
    pub(super) bounds: &'a Bounds,
    /// The bounds of the handle's own image. They differ from `bounds` when the read is of a repacked copy.
    pub(super) original: &'a Bounds,
    pub(super) workers: &'a WorkerPool,
    pub limits: ReadLimits,
    pub(super) deferred: Deferred<'v>,
    /// The recyclers of finished readers, for later ones. One thread frees them when the read is over.
    pub(super) recyclers: Mutex<Vec<Recycler>>,
    /// The placeholder `Arc`s of finished readers. They can be large and live until the read is over, so later
    /// readers use them again.
    pub(super) placeholder_arcs: Mutex<Vec<PlaceholderArcs>>,
}

impl<'v, 'a> ReadContext<'v, 'a> {
    pub fn new(bounds: &'a Bounds, original: &'a Bounds, workers: &'a WorkerPool) -> Self {
        let (limits, (deferred, recyclers, placeholder_arcs)) =
            (ReadLimits::of(original), Default::default());
        Self { bounds, original, workers, limits, deferred, recyclers, placeholder_arcs }
    }

    pub fn into_deferred(self) -> Deferred<'v> {
        self.deferred
    }
}
