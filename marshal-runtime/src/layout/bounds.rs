//! Where an image is in device memory. Every pointer read from the device is checked against this.

use std::sync::Arc;

use super::{Region, Span, Type, WORD};

#[derive(Clone, Default)]
pub struct Bounds {
    /// The root's address.
    pub base: usize,
    pub size: usize,
    /// How many zero-sized elements were uploaded. This limits their arrays' lengths, since the image's size cannot.
    pub empty_elements: usize,
    /// Set if the image is in several allocations: in separate placement, or after edits.
    segments: Option<Arc<Segments>>,
}

/// Bytes of an image that have an allocation to themselves.
#[derive(Clone, Copy)]
pub struct Segment {
    pub at: usize,
    pub bytes: usize,
    pub address: usize,
}

#[derive(Clone)]
struct Segments {
    /// Each target has one to itself.
    is_separate: bool,
    by_position: Vec<Segment>,
    by_address: Vec<Segment>,
}

impl Bounds {
    pub fn whole(base: usize, size: usize) -> Self {
        Self { base, size, ..Self::default() }
    }

    /// `segments` are in the order of the image, the root first.
    pub fn separate(segments: Vec<Segment>) -> Self {
        let mut by_address = segments.clone();
        by_address.sort_unstable_by_key(|segment| segment.address);
        let size = segments.last().map_or(0, |last| (last.at + last.bytes).next_multiple_of(WORD));
        let whole = Self::whole(segments[0].address, size);
        let segments = Segments { is_separate: true, by_position: segments, by_address };
        Self { segments: Some(Arc::new(segments)), ..whole }
    }

    pub fn is_separate(&self) -> bool {
        self.segments.as_ref().is_some_and(|segments| segments.is_separate)
    }

    /// Adds `segment`, which starts at or after the image's end.
    pub fn append(&mut self, segment: Segment) {
        assert!(segment.at >= self.size);
        let whole = Segment { at: 0, bytes: self.size, address: self.base };
        self.size = segment.at + segment.bytes;
        let only =
            || Arc::new(Segments { is_separate: false, by_position: vec![whole], by_address: vec![whole] });
        let segments = Arc::make_mut(self.segments.get_or_insert_with(only));
        segments.by_position.push(segment);
        let index = segments.by_address.partition_point(|other| other.address < segment.address);
        segments.by_address.insert(index, segment);
    }

    pub fn segments(&self) -> Option<&[Segment]> {
        self.segments.as_ref().map(|segments| &*segments.by_position)
    }

    /// The image's segments, in the order of their addresses.
    pub fn by_address(&self) -> Vec<Segment> {
        let whole = || vec![Segment { at: 0, bytes: self.size, address: self.base }];
        self.segments.as_ref().map_or_else(whole, |segments| segments.by_address.clone())
    }

    /// The device address of a position in the image.
    #[inline]
    pub fn address_of(&self, at: usize) -> usize {
        let Some(segments) = self.segments() else { return self.base + at };
        let segment = segments[segments.partition_point(|segment| segment.at <= at) - 1];
        segment.address + (at - segment.at)
    }

    /// The position of `address` in the image, and the bytes left in its segment, which are 0 if it is outside.
    #[inline(always)]
    fn find(&self, address: usize) -> (usize, usize) {
        match &self.segments {
            None => {
                let at = address.wrapping_sub(self.base);
                (at, self.size.saturating_sub(at))
            }
            Some(segments) => segments.find(address),
        }
    }

    pub fn position_of(&self, address: usize) -> Option<usize> {
        let (at, room) = self.find(address);
        (room > 0).then_some(at)
    }

    /// As `position_of`, for an address that may also be where a segment ends.
    pub fn position_or_end(&self, address: usize) -> Option<usize> {
        self.position_of(address).or_else(|| Some(self.position_of(address.checked_sub(1)?)? + 1))
    }

    /// Checks bounds and alignment for `len` elements at `address`: a table if there is a `stride`, else an array.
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
        let ((at, room), rows) = (self.find(address), stride.unwrap_or(len));
        let fits = match ty.size {
            0 => len <= rows && room > 0 && len <= self.empty_elements,
            size => len <= rows && rows.saturating_mul(size) <= room,
        };
        if !fits || address & (ty.align - 1) != 0 {
            return Err(self.explain(ty, address, len, rows));
        }
        Ok(Region::new(ty, at, len, stride))
    }

    /// All the elements that fit from `address` to the end of its segment, or an error if none does. `ty` must not be
    /// zero-sized.
    #[inline]
    pub fn rest(&self, ty: &'static Type, address: usize) -> Result<Region, String> {
        self.locate(ty, address, (self.find(address).1 / ty.size).max(1), None)
    }

    #[cold]
    fn explain(&self, ty: &Type, address: usize, len: usize, rows: usize) -> String {
        if address == 0 {
            format!("its pointer is null, but it should lead to {len} element(s)")
        } else if self.position_of(address).is_none() {
            format!("its pointer, {address:#x}, is outside the value; a kernel may only point within it")
        } else if !address.is_multiple_of(ty.align) {
            format!("its pointer, {address:#x}, is not a multiple of {}, its target's alignment", ty.align)
        } else if ty.size == 0 && len <= rows {
            format!(
                "its length, {len}, is more zero-sized elements than were uploaded; a kernel cannot grow an array"
            )
        } else if len > rows {
            format!("its length, {len}, is more than the {rows} that its columns have room for")
        } else {
            format!("its length, {rows}, runs past the end of the value; a kernel cannot grow an array")
        }
    }

    /// `spans` with device addresses in place of positions. Bytes between segments are left out.
    pub fn addressed(&self, spans: &[Span]) -> Vec<Span> {
        let Some(segments) = self.segments() else {
            return spans.iter().map(|span| Span { image: self.base + span.image, ..*span }).collect();
        };
        let mut addressed = Vec::new();
        for span in spans {
            let first = segments.partition_point(|segment| segment.at + segment.bytes <= span.image);
            for segment in segments[first..].iter().take_while(|segment| segment.at < span.image_end()) {
                let (start, end) =
                    (span.image.max(segment.at), span.image_end().min(segment.at + segment.bytes));
                let address = segment.address + (start - segment.at);
                addressed.push(if span.height == 1 {
                    Span::line(address..address + (end - start), span.host + (start - span.image))
                } else {
                    assert!((start, end) == (span.image, span.image_end()), "a table is in one segment");
                    Span { image: address, ..*span }
                });
            }
        }
        addressed
    }
}

impl Segments {
    #[inline(never)]
    fn find(&self, address: usize) -> (usize, usize) {
        let after = self.by_address.partition_point(|segment| segment.address <= address);
        let inside = after.checked_sub(1).map(|index| self.by_address[index]).and_then(|segment| {
            let offset = address - segment.address;
            (offset < segment.bytes).then(|| (segment.at + offset, segment.bytes - offset))
        });
        inside.unwrap_or((0, 0))
    }
}
