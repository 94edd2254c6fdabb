//! Lists the arrays in pinned host memory that a kernel is to copy, in place of a thread.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use bytemuck::{Pod, Zeroable};

use crate::layout::{HostByte, HostLayout, Type};

/// What a warp holds at a time, and so the largest element that it can rearrange. As in zero_copy.cuh.
const TILE_BYTES: usize = 2048;
/// A longer array is cut, so that several warps share it.
const CHUNK_BYTES: usize = 16 << 10;
/// Rows with less heap than this each are staged: listing their arrays would take longer than copying them.
pub const LISTED_ROW_BYTES: usize = 128;
const BOOL: u16 = 1 << 15;
const PADDING: u16 = u16::MAX;

/// Pinned host memory, and the address that kernels have for its start.
#[derive(Clone, Default)]
pub struct Mapping {
    pub host: Range<usize>,
    pub address: usize,
}

/// The host memory that a device's kernels can read and write.
pub trait PinnedMemory: Send + Sync {
    /// Whether small arrays are likely to be in it too.
    fn has_heap(&self) -> bool;

    /// A mapping that has all of `host`.
    fn find(&self, host: Range<usize>) -> Option<Mapping>;
}

/// As zero_copy.cuh has it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Chunk {
    host: usize,
    device: usize,
    len: u32,
    byte_map: u32,
}

/// A pointer-free type whose layout on the host is known.
#[derive(Clone, Copy)]
pub struct HostType {
    pub ty: &'static Type,
    pub layout: &'static HostLayout,
}

/// How the kernel is told of one type.
#[derive(Clone, Copy)]
struct Unit {
    of: HostType,
    byte_map: u32,
    /// The kernel's elements in one of the type's. A type that is its own image goes as bytes.
    per_element: usize,
    host_size: usize,
    device_size: usize,
    per_chunk: usize,
}

impl Unit {
    #[inline(always)]
    fn is_for(&self, of: HostType) -> bool {
        ptr::eq(self.of.ty, of.ty) && ptr::eq(self.of.layout, of.layout)
    }
}

pub struct CopyList {
    pinned: Arc<dyn PinnedMemory>,
    /// The last that was found, which is most often the next one too.
    mapping: Mapping,
    units: Vec<Unit>,
    pub chunks: Vec<Chunk>,
    /// For each type, its size on the host and on the device, and then the host's offset for each byte on the device.
    pub byte_maps: Vec<u16>,
    /// Of the chunks, on the device.
    pub bytes: usize,
}

impl CopyList {
    pub fn new(pinned: Arc<dyn PinnedMemory>) -> Self {
        let (mapping, units, chunks, byte_maps, bytes) = Default::default();
        Self { pinned, mapping, units, chunks, byte_maps, bytes }
    }

    /// Adds the `len` elements at `host` and at the address `device`. False, with nothing
    /// added, if they are not pinned or each is too large.
    #[inline(always)]
    pub fn add(&mut self, of: HostType, len: usize, host: usize, device: usize) -> bool {
        // Most arrays are short, and of the type and in the mapping of the last.
        if let Some(unit) = self.units.last().filter(|unit| unit.is_for(of))
            && let count = len * unit.per_element
            && (1..=unit.per_chunk).contains(&count)
            && self.mapping.host.start <= host
            && host + count * unit.host_size <= self.mapping.host.end
        {
            let host = self.mapping.address + (host - self.mapping.host.start);
            self.chunks.push(Chunk { host, device, len: count as u32, byte_map: unit.byte_map });
            self.bytes += len * of.ty.size;
            return true;
        }
        self.add_any(of, len, host, device)
    }

    #[inline(never)]
    fn add_any(&mut self, of: HostType, len: usize, host: usize, mut device: usize) -> bool {
        if len == 0 || of.ty.size == 0 {
            return true;
        }
        let Some(unit) =
            self.units.iter().find(|unit| unit.is_for(of)).copied().or_else(|| self.add_unit(of))
        else {
            return false;
        };
        let mut left = len * unit.per_element;
        let end = host + left * unit.host_size;
        if host < self.mapping.host.start || end > self.mapping.host.end {
            let Some(mapping) = self.pinned.find(host..end) else { return false };
            self.mapping = mapping;
        }
        let mut host = self.mapping.address + (host - self.mapping.host.start);
        self.bytes += len * of.ty.size;
        while left > 0 {
            let len = left.min(unit.per_chunk);
            self.chunks.push(Chunk { host, device, len: len as u32, byte_map: unit.byte_map });
            (host, device, left) = (host + len * unit.host_size, device + len * unit.device_size, left - len);
        }
        true
    }

    #[cold]
    fn add_unit(&mut self, of: HostType) -> Option<Unit> {
        let is_image = of.layout.is_image_of(of.ty);
        let (ty, layout) = if is_image { (Type::BYTE, &HostLayout::AsIs) } else { (of.ty, of.layout) };
        let (host_size, device_size) = (layout.size(ty), ty.size);
        if host_size.max(device_size) > TILE_BYTES {
            return None;
        }
        let byte_map = self.byte_maps.len() as u32;
        self.byte_maps.extend([host_size as u16, device_size as u16]);
        self.byte_maps.extend(layout.bytes(ty).into_iter().map(|byte| match byte {
            HostByte::Padding => PADDING,
            HostByte::Data(at) => at as u16,
            HostByte::Bool(at) => at as u16 | BOOL,
        }));
        // What follows the maps on the device stays aligned.
        self.byte_maps.resize(self.byte_maps.len().next_multiple_of(8), PADDING);
        let (per_element, per_chunk) = (of.ty.size / device_size, CHUNK_BYTES / host_size);
        self.units.push(Unit { of, byte_map, per_element, host_size, device_size, per_chunk });
        self.units.last().copied()
    }
}
