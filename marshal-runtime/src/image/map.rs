//! What a handle remembers of its last upload.

use std::ops::Range;

use crate::layout::{Region, Type};

/// Where an image is. Every pointer read from the device is checked against this.
#[derive(Clone, Copy)]
pub struct Bounds {
    pub base: usize,
    pub size: usize,
}

/// Rows of a block and the heap they pointed into when they were uploaded.
pub struct Stretch {
    pub start: usize,
    pub rows: usize,
    pub row_size: usize,
    pub heap: Range<usize>,
}

/// Beyond `bounds` this only guesses what is worth fetching together: a kernel may have moved anything.
pub struct Map {
    pub bounds: Bounds,
    pub align: usize,
    pub heaps_at: usize,
    /// In the order of the image.
    pub stretches: Vec<Stretch>,
}

impl Bounds {
    pub fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.base) < self.size
    }

    /// The `len` elements at `address`: a table if they have a `stride`, else an array.
    #[inline(always)]
    pub fn locate(
        &self,
        ty: &'static Type,
        address: usize,
        len: usize,
        stride: Option<usize>,
    ) -> Result<Region, String> {
        if len == 0 {
            return Ok(Region::new(ty, 0, 0, stride.and(Some(0))));
        }
        let at = address.wrapping_sub(self.base);
        let rows = stride.unwrap_or(len);
        let fits = at < self.size && len <= rows && rows.saturating_mul(ty.size) <= self.size - at;
        if !fits || address & (ty.align - 1) != 0 {
            return Err(self.explain(ty, address, len, rows));
        }
        Ok(Region::new(ty, at, len, stride))
    }

    #[cold]
    fn explain(&self, ty: &Type, address: usize, len: usize, rows: usize) -> String {
        if address == 0 {
            format!("its pointer is null, but it should lead to {len} element(s)")
        } else if !self.contains(address) {
            format!("its pointer, {address:#x}, is outside the value; a kernel may only point within it")
        } else if !address.is_multiple_of(ty.align) {
            format!("its pointer, {address:#x}, is not a multiple of {}, its target's alignment", ty.align)
        } else if len > rows {
            format!("its length, {len}, is more than the {rows} that its columns have room for")
        } else {
            format!("its length, {rows}, runs past the end of the value; a kernel cannot grow an array")
        }
    }
}

impl Map {
    /// How many of `region`'s first rows to fetch in about `limit` bytes, and the heap to fetch
    /// with them. Only the heaps of rows wholly in `region` count, so a field fetches no other's.
    pub fn next_fetch(&self, region: &Region, limit: usize) -> (usize, Range<usize>) {
        let size = region.ty.size.max(1);
        let most = (limit / size).clamp(1, region.len);
        if region.ty.flat {
            return (most, 0..0);
        }
        let first = self.stretches.partition_point(|stretch| stretch.start < region.start());
        let (mut rows, mut heap) = (0, 0..0);
        for stretch in self.stretches[first..].iter().take_while(|stretch| stretch.row_size == size) {
            let rows_before = (stretch.start - region.start()) / size;
            if rows == 0 && rows_before > 0 {
                return (most.min(rows_before), 0..0);
            }
            let continues =
                stretch.start == region.start() + rows * size && rows + stretch.rows <= region.len;
            let bytes = (rows + stretch.rows) * size + heap.len() + stretch.heap.len();
            if !continues || (rows > 0 && bytes > limit) {
                break;
            }
            heap = if rows == 0 { stretch.heap.start } else { heap.start }..stretch.heap.end;
            rows += stretch.rows;
        }
        if rows == 0 { (most, 0..0) } else { (rows, heap) }
    }
}
