//! An image as edits would leave it, as a list of pieces that each say where their bytes come from.
//!
//! Moving an array's tail moves no piece: a gap is put in at one end, and taken out at the other.

use std::ops::Range;

/// Pieces are kept in chunks of up to twice this many, so that neither a search nor an insertion takes long.
const CHUNK_PIECES: usize = 16;
/// Past every image, so that the last piece is never used up.
const END: usize = usize::MAX / 2;

#[derive(Clone, Copy, PartialEq)]
pub enum Origin {
    /// A position in the image as it is on the device.
    Image(usize),
    /// An offset in the batch's bytes on the host.
    Staged(usize),
}

impl Origin {
    pub fn after(self, bytes: usize) -> Self {
        match self {
            Self::Image(at) => Self::Image(at + bytes),
            Self::Staged(at) => Self::Staged(at + bytes),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Fragment {
    pub bytes: usize,
    pub origin: Origin,
}

#[derive(Clone)]
struct Chunk {
    start: usize,
    pieces: Vec<Fragment>,
}

#[derive(Clone)]
pub struct Overlay(Vec<Chunk>);

/// A piece that leaves `range` as it is.
fn unchanged(range: Range<usize>) -> Fragment {
    Fragment { bytes: range.len(), origin: Origin::Image(range.start) }
}

impl Overlay {
    pub fn new() -> Self {
        Self(vec![Chunk { start: 0, pieces: vec![unchanged(0..END)] }])
    }

    /// The numbers of the chunk and piece that hold `at`, and its offset in that piece.
    fn find(&self, at: usize) -> (usize, usize, usize) {
        let number = self.0.partition_point(|chunk| chunk.start <= at) - 1;
        let (Chunk { start, pieces }, mut index) = (&self.0[number], 0);
        let mut offset = at - start;
        while offset >= pieces[index].bytes {
            offset -= pieces[index].bytes;
            index += 1;
        }
        (number, index, offset)
    }

    /// The pieces that make up `range`.
    pub fn pieces(&self, range: Range<usize>) -> impl Iterator<Item = Fragment> {
        let ((number, index, mut offset), mut left) = (self.find(range.start), range.len());
        let later = self.0[number + 1..].iter().flat_map(|chunk| &chunk.pieces);
        self.0[number].pieces[index..].iter().chain(later).map_while(move |piece| {
            let skipped = std::mem::take(&mut offset);
            let bytes = left.min(piece.bytes - skipped);
            left -= bytes;
            (bytes > 0).then(|| Fragment { bytes, origin: piece.origin.after(skipped) })
        })
    }

    pub fn origin_of(&self, at: usize) -> Origin {
        let (number, index, offset) = self.find(at);
        self.0[number].pieces[index].origin.after(offset)
    }

    /// The pieces that differ from the device's bytes, with their positions.
    pub fn changes(&self) -> impl Iterator<Item = (usize, Fragment)> {
        let all = self.0.iter().flat_map(|chunk| &chunk.pieces).copied();
        let placed = all.scan(0, |end, piece| Some((std::mem::replace(end, *end + piece.bytes), piece)));
        placed.filter(|(at, piece)| piece.origin != Origin::Image(*at))
    }

    pub fn write(&mut self, at: usize, piece: Fragment) {
        if piece.bytes > 0 {
            self.splice(at..at + piece.bytes, &[piece]);
        }
    }

    /// As `write`, but at the end of all that has been written, a piece that continues the last is merged with it.
    pub fn write_on(&mut self, at: usize, piece: Fragment) {
        match &mut self.0.last_mut().expect("there is always one").pieces[..] {
            [.., last, rest] if END - rest.bytes == at && last.origin.after(last.bytes) == piece.origin => {
                last.bytes += piece.bytes;
                *rest = Fragment { bytes: rest.bytes - piece.bytes, origin: rest.origin.after(piece.bytes) };
            }
            _ => self.write(at, piece),
        }
    }

    pub fn copy(&mut self, from: Range<usize>, to: usize) {
        if !from.is_empty() {
            self.splice(to..to + from.len(), &Vec::from_iter(self.pieces(from)));
        }
    }

    /// As `copy`, for ranges that may overlap. What is left behind is unspecified.
    pub fn shift(&mut self, from: Range<usize>, to: usize) {
        let end = to + from.len();
        if from.is_empty() || to == from.start {
            return;
        }
        if to > from.start {
            self.splice(from.end..end, &[]);
            self.splice(from.start..from.start, &[unchanged(from.start..to)]);
        } else {
            self.splice(from.end..from.end, &[unchanged(end..from.end)]);
            self.splice(to..from.start, &[]);
        }
    }

    /// Makes a piece start at `at`, and returns the numbers of its chunk and of it.
    fn split(&mut self, at: usize) -> (usize, usize) {
        let (number, index, offset) = self.find(at);
        if offset == 0 {
            return (number, index);
        }
        let pieces = &mut self.0[number].pieces;
        let Fragment { bytes, origin } = pieces[index];
        pieces[index].bytes = offset;
        pieces.insert(index + 1, Fragment { bytes: bytes - offset, origin: origin.after(offset) });
        (number, index + 1)
    }

    /// Replaces `range` with `new`. If that has another length, all that follows moves.
    fn splice(&mut self, range: Range<usize>, new: &[Fragment]) {
        let (first, start) = self.split(range.start);
        // Most ranges end in the piece that they start, which saves a search.
        let (last, end) = match &mut self.0[first].pieces[start] {
            piece if range.len() < piece.bytes => {
                *piece =
                    Fragment { bytes: piece.bytes - range.len(), origin: piece.origin.after(range.len()) };
                (first, start)
            }
            _ => self.split(range.end),
        };
        if first < last {
            let mut merged =
                self.0.drain(first + 1..=last).next_back().expect("the range is not empty").pieces;
            self.0[first].pieces.splice(start.., new.iter().copied().chain(merged.drain(end..)));
        } else {
            self.0[first].pieces.splice(start..end, new.iter().copied());
        }
        let bytes: usize = new.iter().map(|piece| piece.bytes).sum();
        if bytes != range.len() {
            self.0[first + 1..].iter_mut().for_each(|chunk| chunk.start = chunk.start + bytes - range.len());
        }
        if self.0[first].pieces.len() > 2 * CHUNK_PIECES {
            let (pieces, mut end) = (std::mem::take(&mut self.0[first].pieces), self.0[first].start);
            let parts = pieces.chunks(CHUNK_PIECES).map(|pieces| {
                let start = end;
                end += pieces.iter().map(|piece| piece.bytes).sum::<usize>();
                Chunk { start, pieces: pieces.to_vec() }
            });
            self.0.splice(first..=first, parts);
        }
    }
}
