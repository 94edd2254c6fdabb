//! Between records and columns, on bytes alone.

use super::prefetch;
use crate::layout::{Region, Span, Strips};

/// Records handled together: their cache lines stay loaded while the columns go by.
const TILE: usize = 32;
/// Columns are too far apart for the hardware to prefetch, so this many ahead is asked for.
const COLUMNS_AHEAD: usize = 8;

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

/// Writes `records` of `size` bytes into `table`, from its row `first` on.
pub fn to_columns(strips: &Strips, records: &[u8], size: usize, table: &mut [u8], first: usize) {
    let stride = table.len() / size;
    for (tile, records) in records.chunks(TILE * size).enumerate() {
        for strip in &strips.0 {
            for offset in (strip.offset..).step_by(strip.step).take(strip.count) {
                let column = &mut table[offset * stride + (first + tile * TILE) * strip.width..];
                prefetch::lines(
                    column.as_ptr().wrapping_add(COLUMNS_AHEAD * strip.step * stride),
                    TILE * strip.width,
                );
                with_width!(strip.width, gather(records, size, offset, column));
            }
        }
    }
}

/// Reads `records` of `size` bytes from the first rows of `table`.
fn from_columns(strips: &Strips, table: &[u8], size: usize, records: &mut [u8]) {
    let stride = table.len() / size;
    for (tile, records) in records.chunks_mut(TILE * size).enumerate() {
        for strip in &strips.0 {
            for offset in (strip.offset..).step_by(strip.step).take(strip.count) {
                let column = &table[offset * stride + tile * TILE * strip.width..];
                prefetch::lines(
                    column.as_ptr().wrapping_add(COLUMNS_AHEAD * strip.step * stride),
                    TILE * strip.width,
                );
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
    from_columns(&Strips::of(region.ty), staged, region.ty.size, &mut records);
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
