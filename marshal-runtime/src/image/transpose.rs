//! Transposes the bytes of records into columns and back, for `#[device(soa)]`.

use std::array;

use super::tuning::prefetch;
use crate::layout::{Region, Span, Strip, Strips};

/// Records handled together: their cache lines stay loaded while the columns go by.
const TILE: usize = 32;
/// How many columns ahead to prefetch. They are too far apart for the hardware's prefetcher.
const COLUMNS_AHEAD: usize = 16;
/// About how much of a long table is transposed at a time, so that its records stay in cache.
const SCRATCH_BYTES: usize = 128 << 10;

/// Calls `$function` with the width as a constant where it is a scalar's.
macro_rules! with_width {
    ($width:expr, $function:ident($($argument:expr),*)) => {
        match $width {
            1 => $function(1, $($argument),*),
            2 => $function(2, $($argument),*),
            4 => $function(4, $($argument),*),
            8 => $function(8, $($argument),*),
            width => $function(width, $($argument),*),
        }
    };
}

/// How many records of `size` bytes to transpose at a time.
pub fn scratch_rows(size: usize) -> usize {
    (SCRATCH_BYTES / size).max(1).next_power_of_two()
}

/// Writes `records` of `size` bytes into `table`, from its row `first` on.
pub fn to_columns(strips: &Strips, records: &[u8], size: usize, table: &mut [u8], first: usize) {
    let stride = table.len() / size;
    for (records, row) in records.chunks(TILE * size).zip((first..).step_by(TILE)) {
        for strip in &strips.0 {
            let (quads, singles) = offsets(strip, records.len() / size);
            for offset in quads {
                let columns = &mut table[offset * stride + row * 4..];
                prefetch_ahead(columns, strip, stride, 4);
                for record in (0..records.len() / size).step_by(4) {
                    flip(&records[record * size + offset..], size, &mut columns[record * 4..], 4 * stride);
                }
            }
            for offset in singles {
                let column = &mut table[offset * stride + row * strip.width..];
                prefetch_ahead(column, strip, stride, 1);
                with_width!(strip.width, gather(records, size, offset, column));
            }
        }
    }
}

/// Reads `records` of `size` bytes from `table`, from its row `first` on.
pub fn from_columns(strips: &Strips, table: &[u8], size: usize, records: &mut [u8], first: usize) {
    let stride = table.len() / size;
    for (records, row) in records.chunks_mut(TILE * size).zip((first..).step_by(TILE)) {
        for strip in &strips.0 {
            let (quads, singles) = offsets(strip, records.len() / size);
            for offset in quads {
                let columns = &table[offset * stride + row * 4..];
                prefetch_ahead(columns, strip, stride, 4);
                for record in (0..records.len() / size).step_by(4) {
                    flip(&columns[record * 4..], 4 * stride, &mut records[record * size + offset..], size);
                }
            }
            for offset in singles {
                let column = &table[offset * stride + row * strip.width..];
                prefetch_ahead(column, strip, stride, 1);
                with_width!(strip.width, scatter(column, records, size, offset));
            }
        }
    }
}

/// `records` in the order that [`Region::spans`] copies from.
pub fn staged(region: &Region, records: Vec<u8>) -> Vec<u8> {
    if !region.is_transposed() || region.len == 0 {
        return records;
    }
    let mut table = vec![0; records.len()];
    to_columns(&Strips::of(region.ty), &records, region.ty.size, &mut table, 0);
    table
}

/// The records in bytes that [`Region::spans`] has copied.
pub fn unstaged(region: &Region, staged: &[u8]) -> Vec<u8> {
    if !region.is_transposed() || region.len == 0 {
        return staged[..region.bytes()].to_vec();
    }
    let mut records = vec![0; region.bytes()];
    from_columns(&Strips::of(region.ty), staged, region.ty.size, &mut records, 0);
    records
}

/// The records of `region`, which is all of an array or the first rows of a table, in `image`.
pub fn records_in(image: &[u8], region: &Region) -> Vec<u8> {
    unstaged(region, &image[region.hull()])
}

/// Does to `image` what copying `spans` to the device would.
pub fn copy_into(image: &mut [u8], spans: Vec<Span>, staged: &[u8]) {
    for line in spans.into_iter().flat_map(Span::lines) {
        image[line.image..][..line.width].copy_from_slice(&staged[line.host..][..line.width]);
    }
}

/// The offsets in a record of a strip's columns: first the groups of four that `flip` can transpose for this
/// many `rows`, then the remaining single columns.
#[inline(always)]
fn offsets(strip: &Strip, rows: usize) -> (impl Iterator<Item = usize>, impl Iterator<Item = usize>) {
    let can_flip = (strip.width, strip.step) == (4, 4) && rows.is_multiple_of(4);
    let flipped = if can_flip { strip.count / 4 * 4 } else { 0 };
    let offset = |column| strip.offset + column * strip.step;
    ((0..flipped).step_by(4).map(offset), (flipped..strip.count).map(offset))
}

/// Prefetches a tile's cells in `count` later columns. The extra byte covers cells that start inside a cache
/// line.
#[inline(always)]
fn prefetch_ahead(column: &[u8], strip: &Strip, stride: usize, count: usize) {
    for ahead in COLUMNS_AHEAD..COLUMNS_AHEAD + count {
        prefetch::lines(column.as_ptr().wrapping_add(ahead * strip.step * stride), TILE * strip.width + 1);
    }
}

/// Transposes four lines of four 32-bit cells. They are only moved, so any bits survive as floats.
#[inline(always)]
fn flip(from: &[u8], from_pitch: usize, to: &mut [u8], to_pitch: usize) {
    let lines = array::from_fn(|line| bytemuck::pod_read_unaligned(&from[line * from_pitch..][..16]));
    for (line, cells) in wide::f32x4::transpose(lines).iter().enumerate() {
        to[line * to_pitch..][..16].copy_from_slice(bytemuck::bytes_of(cells));
    }
}

#[inline(always)]
fn gather(width: usize, records: &[u8], size: usize, offset: usize, column: &mut [u8]) {
    let mut rest = records;
    for cell in column.chunks_exact_mut(width) {
        let Some((record, later)) = rest.split_at_checked(size) else { break };
        cell.copy_from_slice(&record[offset..][..width]);
        rest = later;
    }
}

#[inline(always)]
fn scatter(width: usize, column: &[u8], records: &mut [u8], size: usize, offset: usize) {
    let mut rest = records;
    for cell in column.chunks_exact(width) {
        let Some((record, later)) = rest.split_at_mut_checked(size) else { break };
        record[offset..][..width].copy_from_slice(cell);
        rest = later;
    }
}
