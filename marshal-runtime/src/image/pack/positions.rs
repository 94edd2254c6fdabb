//! Gives every block and heap of a value its position.
//!
//! The image is all blocks, the root first, then all heaps in the same order, then the scratch
//! arrays and arenas. Consecutive runs therefore take just two copies, one into each of the first two parts.

use std::ops::Range;

use super::block::{Block, Detached, Run, Target};
use super::group::MemberPlace;
use crate::layout::{Extent, Form, WORD, aligned};

/// From this size on, a buffer's unused capacity is zeroed on the device rather than sent.
pub const ZEROED_BYTES: usize = 64 << 10;

/// Returns where the blocks end.
pub fn place_blocks(blocks: &mut [Block], gap: usize) -> usize {
    let sized = blocks.iter_mut().filter(|block| !block.is_group());
    let end = line_up(sized, 0, gap, |block| block.extent, |block, place| block.place = place);
    for number in 1..blocks.len() {
        if blocks[number].is_group() {
            blocks[number].place = blocks[number - 1].place.end..blocks[number - 1].place.end;
        }
    }
    end
}

/// Adds runs for the rows that measuring has not visited. Returns the unused capacity that is to be zeroed instead.
pub fn add_flat_runs(runs: &mut Vec<Run>, blocks: &[Block]) -> Vec<Range<usize>> {
    let mut spare_capacity = Vec::new();
    for (number, block) in blocks.iter().enumerate() {
        let (len, rows) = (block.len, block.extent.rows);
        if block.ty.flat && (len > 0 || rows == 0) {
            runs.push(Run::flat(number, 0..len));
        }
        if block.form == Form::Buffer && (rows - len) * block.ty.size >= ZEROED_BYTES {
            spare_capacity.push(block.place.start + len * block.ty.size..block.place.end);
        } else if rows > len {
            runs.push(Run::flat(number, len..rows));
        }
    }
    spare_capacity
}

/// Puts `runs` in the order of the image, with their heaps from `start` on. Returns where those end.
pub fn place_heaps(runs: &mut [Run], start: usize) -> usize {
    // They come in long stretches that are in order, which this sort merges.
    runs.sort_by_key(|run| (run.block, run.rows.start));
    runs.iter_mut().fold(start, |start, run| {
        run.heap = start..start + run.heap.len();
        run.heap.end
    })
}

/// Places `parts` one after another from `start` on, at least `gap` bytes apart, and returns where they end. A place
/// includes the padding after it.
pub fn line_up<'a, P: 'a>(
    parts: impl Iterator<Item = &'a mut P>,
    start: usize,
    gap: usize,
    extent: impl Fn(&P) -> Extent,
    place: impl Fn(&mut P, Range<usize>),
) -> usize {
    let (mut parts, mut end) = (parts.peekable(), start);
    while let Some(part) = parts.next() {
        // Scratch arrays can add up to any size. The cap prevents overflow, and is still too large to allocate.
        let at = aligned(end.min(1 << 62), extent(part).align);
        end = aligned(at + extent(part).bytes + gap, parts.peek().map_or(WORD, |next| extent(next).align));
        place(part, at..end);
    }
    end
}

/// The shared targets by their numbers, which are less than `end`.
pub fn place_members(runs: &[Run], blocks: &[Block], end: usize) -> Vec<Target> {
    let mut placed = vec![Target::new(Form::One, Extent { rows: 0, bytes: 0, align: WORD }); end];
    for run in runs {
        for member in &run.members {
            placed[member.number] = member.target;
            placed[member.number].start = match member.place {
                MemberPlace::Heap(ref heap) => run.heap.start + heap.start,
                MemberPlace::Hole(index) => match run.holes[index].target {
                    Detached::Block(block) => blocks[block].place.start,
                    _ => unreachable!("a member is neither held nor only on the device"),
                },
            };
        }
    }
    placed
}
