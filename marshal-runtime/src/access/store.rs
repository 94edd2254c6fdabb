//! An image on a device: the untyped part of a handle.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use super::attachments::Attachments;
use super::foreign::Hold;
use super::reclaim::EditSpace;
use super::root_copy::{Exposure, RootCopy};
use crate::backend::Allocation;
use crate::backend::cuda::StreamOrder;
use crate::device::Device;
use crate::error::{Error, FieldPath, Result};
use crate::image::pack::items::One;
use crate::image::pack::{Plan, SplitLimits};
use crate::image::{Element, Map};
use crate::layout::{Checks, Reach, Region, Span, Type};
use crate::transfer::{self, scratch};
use crate::walk::{Image, Renaming};
use crate::workers::WorkerPool;

pub struct Store {
    pub memory: Allocation,
    pub device: Device,
    pub root: &'static Type,
    /// `None` while the memory holds an incomplete upload.
    pub map: Option<Map>,
    /// Set once a read has found that many targets have moved, so that later reads start by repacking.
    pub(super) is_scattered: AtomicBool,
    /// Set once a kernel has failed to fill a read's arrays, so that later reads do not try.
    pub(super) is_unpinned: AtomicBool,
    /// Orders the value's use by other streams. `None` on the host device.
    pub order: Option<Arc<StreamOrder>>,
    pub residents: Attachments,
    pub edit_space: EditSpace,
    pub(super) root_copy: RootCopy,
    /// Each export of the present memory has a clone of this.
    exports: OnceLock<Arc<()>>,
    /// Set if the store stands for another library's memory.
    pub(super) hold: Option<Hold>,
}

pub fn plan<'v, T: Element + ?Sized>(
    root: &'v T,
    split_limits: SplitLimits,
    workers: &WorkerPool,
) -> Result<Plan<'v>> {
    let _span = span!("measure", root = std::any::type_name::<T>());
    Plan::new(One(root), &FieldPath::default(), split_limits, workers)
}

/// Allocates for `plan` in the device's placement. The memory is aligned for any value of the type `root`, so that
/// only a lack of room ever moves the root.
fn allocate(
    device: &Device,
    root: &'static Type,
    plan: &Plan,
    capacity: usize,
    earlier: Option<&Allocation>,
) -> Result<Allocation> {
    if device.split_limits.separate {
        Allocation::separate(&device.backend, &plan.blocks(), capacity, earlier)
    } else {
        Allocation::new(&device.backend, capacity, Reach::of(root).align)
    }
}

impl Store {
    pub fn new(device: &Device, root: &'static Type, plan: &Plan) -> Result<Self> {
        let _span = span!("upload", bytes = plan.size);
        device.refuse_capture()?;
        let mut residents = Attachments::default();
        residents.add_all(device, plan)?;
        let memory = allocate(device, root, plan, plan.size, None)?;
        let root_bytes = transfer::upload_keeping_front(device.bus(), &memory, plan, root.size)?;
        let map = plan.map(memory.bounds());
        scratch::clear(&memory, &map)?;
        let mut store = Self::of(device, root, memory, map).holding(residents);
        store.note_upload(root_bytes);
        Ok(store)
    }

    fn note_upload(&mut self, root_bytes: Option<Arc<[u8]>>) {
        let exposure =
            if Reach::of(self.root).has_inner_pointers { Exposure::Kernels } else { Exposure::None };
        self.root_copy.reset(root_bytes, exposure);
    }

    /// Before the host writes anywhere in the value.
    pub fn note_write(&self) {
        self.root_copy.forget(Exposure::None);
    }

    pub fn of(device: &Device, root: &'static Type, memory: Allocation, map: Map) -> Self {
        let (order, device) = (device.stream().map(StreamOrder::new), device.clone());
        let (is_scattered, is_unpinned, residents, edit_space, root_copy, exports, hold) = Default::default();
        Self {
            memory,
            device,
            root,
            map: Some(map),
            is_scattered,
            is_unpinned,
            order,
            residents,
            edit_space,
            root_copy,
            exports,
            hold,
        }
    }

    pub fn holding(mut self, residents: Attachments) -> Self {
        self.residents = residents;
        self
    }

    /// A store of no value, on a host device of its own.
    pub fn incomplete() -> Self {
        let mut store = Self::of_bytes(Type::BYTE, &[0]).expect("the host has a byte to spare");
        store.map = None;
        store
    }

    /// Makes the value the image in `memory`, which has no room of edits that is still free.
    pub(super) fn replace(&mut self, memory: Allocation, map: Map) {
        (self.memory, self.map) = (memory, Some(map));
        (self.is_scattered, self.is_unpinned, self.edit_space, self.exports) = Default::default();
        self.note_write();
    }

    #[cfg(feature = "dlpack")]
    pub fn export_token(&self) -> Arc<()> {
        self.exports.get_or_init(Arc::default).clone()
    }

    /// Whether another library has a tensor in the memory, which must then keep its layout.
    pub(super) fn is_exported(&self) -> bool {
        self.exports.get().is_some_and(|token| Arc::strong_count(token) > 1)
    }

    /// Makes a `change` of layout on a copy, if the memory is exported. After a failure the exports have the value again.
    pub fn beside_exports<R>(&mut self, change: impl FnOnce(&mut Self) -> Result<R>) -> Result<R> {
        if !self.is_exported() {
            return change(self);
        }
        let before = (
            self.memory.clone(),
            self.map.clone(),
            std::mem::take(&mut self.edit_space),
            self.exports.clone(),
        );
        self.leave_exports().and_then(|()| change(self)).inspect_err(|_| {
            (self.memory, self.map, self.edit_space, self.exports) = before;
            self.note_write();
        })
    }

    pub fn address(&self) -> usize {
        self.memory.bounds().base
    }

    /// Puts the `bytes` of a pointer-free value on a host device of its own, so that they can be read as usual.
    pub fn of_bytes(root: &'static Type, bytes: &[u8]) -> Result<Self> {
        let device = Device::host().with_threads(1);
        let memory = Allocation::new(&device.backend, bytes.len().max(1), root.align)?;
        memory.write(&[Span::line(0..bytes.len(), 0)], bytes)?;
        let map = Map::flat(memory.bounds());
        Ok(Self::of(&device, root, memory, map))
    }

    pub fn map(&self) -> Result<&Map> {
        self.map.as_ref().ok_or(Error::Incomplete)
    }

    /// The memory, once the device's stream has been made to wait for other streams that use it.
    pub fn for_transfer(&self) -> Result<&Allocation> {
        self.device.refuse_capture()?;
        self.settle().map(|()| &self.memory)
    }

    /// The image as the walkers take it, ordered after other streams' work.
    pub fn image(&self, checks: Checks) -> Result<Image<'_>> {
        let Map { bounds, stats, .. } = self.map()?;
        let (root, memory, residents) =
            (Region::array(self.root, 0, 1), self.for_transfer()?, Renaming::none());
        Ok(Image { root, memory, bounds, pointers: stats.pointers, checks, residents, is_portable: false })
    }

    pub fn settle(&self) -> Result<()> {
        self.order.as_ref().map_or(Ok(()), |order| order.settle())
    }

    /// The memory for `plan`, unless that is the present one as it is.
    fn memory_for(&self, plan: &Plan) -> Result<Option<Allocation>> {
        if self.is_exported() {
            return allocate(&self.device, self.root, plan, plan.size.max(self.memory.capacity()), None)
                .map(Some);
        }
        let (memory, allocate) =
            (&self.memory, |capacity| allocate(&self.device, self.root, plan, capacity, Some(&self.memory)));
        if let Some(segments) = memory.bounds().segments().filter(|_| memory.bounds().is_separate()) {
            let blocks = plan.blocks();
            let fits = blocks.len() == segments.len()
                && plan.size <= memory.size()
                && blocks.iter().zip(segments).all(|((at, extent), segment)| {
                    (*at, extent.bytes) == (segment.at, segment.bytes)
                        && segment.address.is_multiple_of(extent.align)
                });
            return (!fits).then(|| allocate(plan.size.max(memory.capacity()))).transpose();
        }
        if plan.size <= memory.capacity() {
            return Ok((!memory.is_whole()).then(|| memory.untrimmed()));
        }
        // A value that has grown once is likely to grow again.
        match allocate(plan.size.saturating_add(plan.size / 4)) {
            Err(Error::OutOfMemory { .. }) => allocate(plan.size),
            roomy => roomy,
        }
        .map(Some)
    }

    pub fn update(&mut self, plan: &Plan) -> Result<()> {
        let _span = span!("update", bytes = plan.size);
        self.for_transfer()?;
        let mut residents = Attachments::default();
        residents.add_all(&self.device, plan)?;
        // Scratch arrays are looked for only where an upload or a repack puts things.
        if !plan.scratch.is_empty() && self.map.as_ref().is_some_and(|map| map.edited_bytes > 0) {
            self.leave_exports()?;
            self.reclaim()?;
        }
        let (ring, bus) = (&self.device.ring, self.device.bus());
        let contents = match &self.map {
            Some(old) if old.edited_bytes == 0 => {
                scratch::Contents::find(ring, &self.memory, old, self.root, plan)?
            }
            _ => None,
        };
        let fresh = self.memory_for(plan)?;
        let memory = fresh.as_ref().unwrap_or(&self.memory);
        // The map is taken out first, so that a panic in the user's code leaves the handle incomplete too.
        let overwrites = memory.bounds().base == self.address();
        let old = self.map.take_if(|_| overwrites);
        let map = plan.map(memory.bounds());
        memory.take_written();
        let uploaded =
            transfer::upload_keeping_front(bus, memory, plan, self.root.size).and_then(|root_bytes| {
                let Some(contents) = contents else {
                    return scratch::clear(memory, &map).map(|()| root_bytes);
                };
                // This can change the root's pointers.
                contents.restore(ring, &self.memory, memory, &map)?;
                plan.arenas().try_for_each(|arena| memory.fill(arena, None)).map(|()| None)
            });
        if uploaded.is_err() && overwrites && !memory.take_written() {
            self.map = old;
        }
        let root_bytes = uploaded?;
        self.replace(fresh.unwrap_or_else(|| self.memory.clone()), map);
        self.note_upload(root_bytes);
        self.residents = residents;
        Ok(())
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        // The free is queued on the device's stream, so that stream must first wait for the others.
        if let Some(order) = &self.order {
            order.settle().unwrap_or_else(|_| order.wait_on_the_host());
        }
    }
}
