//! Fetches and overwrites many small arrays of an image, in as few copies as their places allow.

use std::ops::Range;

use super::read_piece::{ReadKind, joined};
use super::ring::{Ring, RingPiece};
use super::schedule::CopySchedule;
use crate::backend::Allocation;
use crate::error::Result;
use crate::image::{Memory, staged, unstaged};
use crate::layout::{Bounds, Form, Region, Span, WORD};

/// New records for an array.
pub struct Patch {
    pub region: Region,
    pub records: Vec<u8>,
    /// The end of the padding after the array, where the next target starts if nothing has moved.
    pub padded_end: usize,
}

impl Patch {
    pub fn new(region: Region, form: Form, records: Vec<u8>) -> Self {
        let padded_end = (region.hull().end + usize::from(form == Form::Text)).next_multiple_of(WORD);
        Self { region, records, padded_end }
    }
}

/// Gathers `items` into as few copies as `join` allows. A table's rows always go alone.
fn group<T>(
    ring: &Ring,
    mut items: Vec<T>,
    region: impl Fn(&T) -> Region,
    join: impl Fn(&Range<usize>, &T, &T) -> Option<Range<usize>>,
) -> Vec<RingPiece<(usize, Vec<T>)>> {
    items.sort_by_key(|item| region(item).start());
    let mut groups: Vec<(Range<usize>, Vec<T>)> = Vec::new();
    for item in items {
        if let Some((range, members)) = groups.last_mut()
            && let Some(last) =
                members.last().filter(|last| !region(last).is_transposed() && !region(&item).is_transposed())
            && let Some(wider) = join(range, last, &item).filter(|wider| wider.len() <= ring.buffer_bytes())
        {
            *range = wider;
            members.push(item);
        } else {
            groups.push((region(&item).hull(), vec![item]));
        }
    }
    let piece = |(range, members): (Range<usize>, Vec<T>)| {
        let first = region(&members[0]);
        let spans = if first.is_transposed() { first.spans(0) } else { vec![Span::line(range, 0)] };
        RingPiece { spans, contents: (first.start(), members) }
    };
    groups.into_iter().map(piece).collect()
}

/// The image in `memory`, fetched as it is asked for.
pub fn on_demand<'a>(memory: &'a Allocation, bounds: &'a Bounds) -> Memory<'a> {
    Memory::fetched(bounds, |range| {
        let mut bytes = vec![0; range.len()];
        memory.read(&[Span::line(range, 0)], &mut bytes).map(|()| bytes)
    })
}

/// The records in the `region` of each of `items`, in the order of the image.
pub fn fetch_records<T: Send>(
    ring: &Ring,
    memory: &Allocation,
    items: Vec<T>,
    region: impl Fn(&T) -> Region + Sync,
) -> Result<Vec<(T, Vec<u8>)>> {
    let pieces = group(ring, items, &region, |range, _, item| {
        joined(range, &region(item).hull(), ReadKind::Field.widest_gap())
    });
    let fetched = ring.fetch(memory, CopySchedule::INDEPENDENT, pieces, |(start, items), bytes| {
        let with_records = |item: T| {
            let region = region(&item);
            (item, unstaged(&region, &bytes[region.start() - start..][..region.bytes()]))
        };
        Ok(items.into_iter().map(with_records).collect::<Vec<_>>())
    })?;
    Ok(fetched.into_iter().flatten().collect())
}

/// Writes `patches`, adjacent ones in one copy. The padding between them is read first and written back, in
/// case a kernel has put it to use.
pub fn send_patches(ring: &Ring, memory: &Allocation, patches: Vec<Patch>) -> Result<()> {
    let pieces = group(
        ring,
        patches,
        |patch| patch.region,
        |range, last, patch| {
            (last.padded_end == patch.region.start()).then(|| range.start..patch.region.hull().end)
        },
    );
    let pieces = pieces
        .into_iter()
        .map(|piece| RingPiece { contents: (piece.spans.clone(), piece.contents), spans: piece.spans });
    ring.send(memory, CopySchedule::INDEPENDENT, pieces.collect(), |(spans, (start, patches)), buffer| {
        if patches.iter().map(|patch| patch.records.len()).sum::<usize>() < buffer.len() {
            memory.read(&spans, buffer)?;
        }
        for Patch { region, records, .. } in patches {
            buffer[region.start() - start..][..region.bytes()].copy_from_slice(&staged(&region, records));
        }
        Ok(())
    })
}
