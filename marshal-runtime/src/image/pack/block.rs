//! The results of measuring a value: its blocks, runs and remaining tasks.
//!
//! A small target stays in the *heap* of the elements that point to it. One that is large, or has much hanging
//! from it, is detached as a *block*, and cut into *runs* that pack on their own.

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::group::Member;
use super::inner::HostTarget;
use super::measure::Measurer;
use super::packer::Packer;
use super::shared::Holding;
use super::{Erased, Items};
use crate::error::{BoxedResult, FieldPath};
use crate::image::Slot;
use crate::image::sort::MANY_ITEMS;
use crate::layout::{Bounds, Extent, Form, HostLayout, Region, Type, aligned};
use crate::workers::WorkerPool;

/// A block's elements, with their type erased.
pub trait Rows<'v>: Send + Sync {
    fn prepare(&self, workers: &WorkerPool);
    fn measure(&self, rows: Range<usize>, slot: &Slot, measurer: &mut Measurer<'v, '_>)
    -> BoxedResult<usize>;
    fn pack(&self, rows: Range<usize>, offset: usize, packer: &mut Packer) -> BoxedResult;
}

impl<'v, I: Items<'v>> Rows<'v> for I {
    fn prepare(&self, workers: &WorkerPool) {
        Items::prepare(self, workers)
    }

    fn measure(
        &self,
        rows: Range<usize>,
        slot: &Slot,
        measurer: &mut Measurer<'v, '_>,
    ) -> BoxedResult<usize> {
        if const { I::TYPE.flat } { Ok(rows.end) } else { measurer.walk_array(self, rows, slot) }
    }

    fn pack(&self, rows: Range<usize>, offset: usize, packer: &mut Packer) -> BoxedResult {
        packer.array(self, rows, offset)
    }
}

pub struct Block<'v> {
    pub items: Box<dyn Rows<'v> + 'v>,
    pub ty: &'static Type,
    pub host_layout: &'static HostLayout,
    pub len: usize,
    pub form: Form,
    pub needs_preparing: bool,
    pub extent: Extent,
    /// The host addresses of its elements. Empty if they are not contiguous there.
    pub host: Range<usize>,
    /// The block's place in the image, with the padding after it. Empty until the plan places it.
    pub place: Range<usize>,
}

impl<'v> Block<'v> {
    #[inline(never)]
    pub fn new<I: Items<'v>>(items: I) -> Self {
        let (form, extent, len) = (I::FORM, items.extent(), items.len());
        let host = items.address()..items.address() + items.host_bytes();
        if const { I::TYPE.flat && !matches!(I::FORM, Form::Table) }
            && let Some(bytes) = items.as_bytes()
        {
            return Self::of_bytes(bytes, host, I::TYPE, form, extent);
        }
        let (ty, host_layout, needs_preparing) = (I::TYPE, I::HOST_LAYOUT, I::NEEDS_PREPARING);
        Self {
            items: Box::new(items),
            ty,
            host_layout,
            len,
            form,
            needs_preparing,
            extent,
            host,
            place: 0..0,
        }
    }

    /// Bytes can be cut anywhere, however large one element is.
    fn of_bytes(bytes: &'v [u8], host: Range<usize>, element: &Type, form: Form, extent: Extent) -> Self {
        let (items, extent) = (Box::new(bytes), Extent { rows: extent.rows * element.size, ..extent });
        Self {
            items,
            ty: Type::BYTE,
            host_layout: &HostLayout::AsIs,
            len: bytes.len(),
            form,
            needs_preparing: false,
            extent,
            host,
            place: 0..0,
        }
    }

    /// Whether it is a [`Group`](super::group::Group). Any other block takes at least a byte.
    pub fn is_group(&self) -> bool {
        self.extent.bytes == 0
    }

    pub fn region(&self) -> Region {
        let rows = self.extent.rows;
        Region::new(self.ty, self.place.start, rows, (self.form == Form::Table).then_some(rows))
    }
}

/// Calls [`Items::prepare`] for those of `blocks` that are long.
pub fn prepare<'a, 'v: 'a>(blocks: impl Iterator<Item = &'a Block<'v>>, workers: &WorkerPool) {
    let long = Vec::from_iter(blocks.filter(|block| block.needs_preparing && block.len >= MANY_ITEMS));
    if !long.is_empty() {
        workers.each(long, |block| block.items.prepare(workers));
    }
}

pub struct Run {
    pub block: usize,
    pub rows: Range<usize>,
    /// The heap's place in the image. It starts at zero until the plan places it.
    pub heap: Range<usize>,
    pub holes: Box<[Hole]>,
    /// Its rows, if its block is a group.
    pub members: Box<[Member]>,
}

impl Run {
    /// Rows that point to nothing.
    pub fn flat(block: usize, rows: Range<usize>) -> Self {
        Self { block, rows, heap: 0..0, holes: Box::new([]), members: Box::new([]) }
    }
}

/// A pointer whose target the plan has placed. `pointer` is its number among the non-null pointers that the run packs.
pub struct Hole {
    pub pointer: usize,
    pub target: Detached,
}

/// A hole's target, by its number. Until a batch's findings are merged, they have numbers of their own.
#[derive(Clone, Copy)]
pub enum Detached {
    Block(usize),
    /// Before the merge, this is the holder's index in `Findings::holdings`.
    Shared(usize),
    DeviceOnly(usize),
    /// It is in the run's heap, after a gap.
    Indexed(usize),
}

/// A shared target, a scratch array or an arena. A value can have millions, so this is all that is kept of one.
#[derive(Clone, Copy)]
pub struct Target {
    /// Its position, once the plan has placed it. In a heap it starts at the next address that is aligned.
    pub start: usize,
    pub bytes: usize,
    align: u32,
    pub form: Form,
}

impl Target {
    pub fn new(form: Form, extent: Extent) -> Self {
        Self { start: 0, bytes: extent.bytes, align: extent.align as u32, form }
    }

    pub fn extent(&self) -> Extent {
        Extent { rows: 0, bytes: self.bytes, align: self.align as usize }
    }

    #[inline]
    pub fn address(&self, bounds: &Bounds) -> usize {
        aligned(bounds.address_of(self.start), self.align as usize)
    }
}

/// Rows of a block that are yet to be measured.
pub struct MeasureTask {
    pub block: usize,
    pub rows: Range<usize>,
    pub path: FieldPath,
    /// How many pointers lead here from the root.
    pub level: usize,
}

/// Identifies an `Arc`'s target by its host address and the type of its items.
pub type Identity = (usize, TypeId);

#[derive(Default)]
pub struct Findings<'v> {
    pub blocks: Vec<Block<'v>>,
    /// The holders of shared targets, and their paths if those are kept.
    pub holdings: Vec<Holding<'v>>,
    pub holding_paths: Vec<FieldPath>,
    /// The scratch arrays and arenas.
    pub device_only: Vec<Target>,
    /// The targets in heaps, if inner pointers can lead to them.
    pub indexed: Vec<HostTarget>,
    pub runs: Vec<Run>,
    pub tasks: Vec<MeasureTask>,
    /// The `Arc` targets that were measured as unshared. Listed only if the value could reach one twice.
    pub unshared: Vec<Identity>,
    pub pointers: usize,
    pub empty_elements: usize,
    /// The capacity that buffers have beyond their lengths.
    pub spare_bytes: usize,
    /// As `Referents::residents`.
    pub residents: FxHashMap<usize, (Erased, FieldPath)>,
    /// Adapters' results, which `blocks` borrow from. This field is last so that it is dropped after them.
    pub temporaries: Temporaries<'v>,
}

/// Keeps adapters' results alive. Each is in an `Arc`, which unlike a `Box` can move while its value is borrowed.
#[derive(Default)]
pub struct Temporaries<'v>(pub Vec<Arc<dyn Send + Sync + 'v>>);

impl Temporaries<'_> {
    /// Drops the newest first, since each can borrow from older ones.
    pub fn keep_first(&mut self, count: usize) {
        // A vector drops from the front, and goes on in that order after a panic.
        self.0[count..].reverse();
        self.0.truncate(count);
    }
}

impl Drop for Temporaries<'_> {
    fn drop(&mut self) {
        self.keep_first(0);
    }
}
