//! Shared targets, gathered as the rows of a block that takes no room. Each is in the heap of its run, as a box's
//! target would be, so that it needs no block, task or run of its own.

use std::ops::Range;

use super::block::{Block, Rows, Target};
use super::measure::Measurer;
use super::packer::Packer;
use super::shared::Holding;
use crate::error::{BoxedResult, FieldPath};
use crate::image::Slot;
use crate::image::tuning::prefetch;
use crate::layout::{Extent, Form, HostLayout, Type, WORD};
use crate::workers::WorkerPool;

/// The targets whose first holders one batch has met.
#[derive(Default)]
pub struct Group<'v> {
    /// Each target's first holder, and its number.
    pub members: Vec<(Holding<'v>, usize)>,
    /// The holders' paths, if the measurement keeps those.
    pub paths: Vec<FieldPath>,
}

/// A shared target, as the run that has it knows it.
pub struct Member {
    pub number: usize,
    /// Its `start` is not set.
    pub target: Target,
    /// `None` if its elements hold no pointers.
    pub row_size: Option<usize>,
    pub place: MemberPlace,
}

pub enum MemberPlace {
    /// It takes these bytes of the run's heap, together with what it points to.
    Heap(Range<usize>),
    /// It has proved too large, and is the block of the run's hole with this index.
    Hole(usize),
}

impl<'v> Group<'v> {
    pub fn into_block(self) -> Block<'v> {
        let len = self.members.len();
        Block {
            items: Box::new(self),
            ty: Type::GROUP_ROW,
            host_layout: &HostLayout::Other,
            len,
            form: Form::Array,
            needs_preparing: false,
            extent: Extent { rows: len, bytes: 0, align: WORD },
            host: 0..0,
            place: 0..0,
        }
    }

    /// The member in `row`. Later ones are prefetched.
    pub fn member(&self, row: usize) -> (Holding<'v>, usize) {
        if let Some((later, _)) = self.members.get(row + prefetch::ITEMS_AHEAD) {
            prefetch::lines(std::ptr::from_ref(later.holder).cast(), 1);
            prefetch::target(std::ptr::without_provenance(later.address));
        }
        self.members[row]
    }
}

impl<'v> Rows<'v> for Group<'v> {
    fn prepare(&self, _: &WorkerPool) {}

    fn measure(&self, rows: Range<usize>, _: &Slot, measurer: &mut Measurer<'v, '_>) -> BoxedResult<usize> {
        measurer.walk_group(self, rows)
    }

    fn pack(&self, mut rows: Range<usize>, _: usize, packer: &mut Packer) -> BoxedResult {
        rows.try_for_each(|row| self.member(row).0.holder.pack(packer))
    }
}
