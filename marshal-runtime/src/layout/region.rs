//! Where some elements lie in an image, and the copies that move exactly them.

use std::ops::Range;

use super::{Kind, Strips, Type};

/// `len` consecutive elements of an array or table. Positions are offsets from the image's root.
#[derive(Clone, Copy)]
pub struct Region {
    pub ty: &'static Type,
    pub len: usize,
    /// Where the array starts, and the index in it of the first element.
    origin: usize,
    first: usize,
    /// The length of a column, if the array is transposed.
    stride: Option<usize>,
}

/// `height` rows of `width` bytes, in the image and in a host buffer.
#[derive(Clone, Copy)]
pub struct Span {
    pub image: usize,
    pub host: usize,
    pub width: usize,
    pub height: usize,
    pub image_pitch: usize,
    pub host_pitch: usize,
}

impl Region {
    /// A table if there is a `stride`, else an array.
    #[inline]
    pub fn new(ty: &'static Type, at: usize, len: usize, stride: Option<usize>) -> Self {
        Self { ty, len, origin: at, first: 0, stride: stride.filter(|_| !ty.is_one_column()) }
    }

    #[inline]
    pub fn array(ty: &'static Type, at: usize, len: usize) -> Self {
        Self::new(ty, at, len, None)
    }

    #[inline]
    pub fn is_transposed(&self) -> bool {
        self.stride.is_some()
    }

    /// The length of a column, if it is transposed.
    pub fn column_len(&self) -> Option<usize> {
        self.stride
    }

    /// Where the first element starts, or would if the array were not transposed.
    #[inline]
    pub fn start(&self) -> usize {
        self.origin + self.first * self.ty.size
    }

    #[inline]
    pub fn bytes(&self) -> usize {
        self.len * self.ty.size
    }

    pub fn rows(&self, rows: Range<usize>) -> Self {
        Self { first: self.first + rows.start, len: rows.len(), ..*self }
    }

    /// The part at `offset` in every element. Unless transposed, there must be just one element.
    pub fn part(&self, offset: usize, ty: &'static Type) -> Self {
        match self.stride {
            Some(stride) => Self::new(ty, self.origin + offset * stride, 0, self.stride)
                .rows(self.first..self.first + self.len),
            None => Self::array(ty, self.start() + offset, self.len),
        }
    }

    /// Where in the image the byte at `offset` in its records is.
    pub fn position_of(&self, offset: usize) -> usize {
        if !self.is_transposed() {
            return self.start() + offset;
        }
        let (row, offset) = (offset / self.ty.size, offset % self.ty.size);
        let (start, ty) = match self.ty.kind {
            Kind::Array(element, _) => (offset - offset % element.size, element),
            _ => {
                let member = self.ty.members().iter().find(|member| offset < member.offset + member.ty.size);
                member.map(|member| (member.offset, member.ty)).expect("the byte is not padding")
            }
        };
        self.part(start, ty).position_of(row * ty.size + offset - start)
    }

    /// The copies between this region and a host buffer that holds it from `host` on: as an array,
    /// or as a table with no room to spare.
    pub fn spans(&self, host: usize) -> Vec<Span> {
        let Some(stride) = self.stride else {
            return vec![Span::line(self.hull(), host)];
        };
        let strips = Strips::of(self.ty);
        strips
            .0
            .iter()
            .map(|strip| Span {
                image: self.origin + strip.offset * stride + self.first * strip.width,
                host: host + strip.offset * self.len,
                width: strip.width * self.len,
                height: strip.count,
                image_pitch: strip.step * stride,
                host_pitch: strip.step * self.len,
            })
            .collect()
    }

    /// The region's bytes, or all of the table that it is part of.
    #[inline]
    pub fn hull(&self) -> Range<usize> {
        match self.stride {
            Some(stride) => self.origin..self.origin + stride * self.ty.size,
            None => self.start()..self.start() + self.bytes(),
        }
    }

    /// The bytes of the image that the region covers.
    pub fn footprint(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let lines = self.spans(0).into_iter().flat_map(Span::lines);
        lines.map(|line| line.image..line.image + line.width)
    }
}

impl Span {
    pub fn line(image: Range<usize>, host: usize) -> Self {
        let width = image.len();
        Self { image: image.start, host, width, height: 1, image_pitch: width, host_pitch: width }
    }

    pub fn lines(self) -> impl Iterator<Item = Span> {
        (0..self.height).map(move |row| Span {
            image: self.image + row * self.image_pitch,
            host: self.host + row * self.host_pitch,
            height: 1,
            ..self
        })
    }

    pub fn bytes(&self) -> usize {
        self.width * self.height
    }

    pub fn image_end(&self) -> usize {
        self.image + (self.height - 1) * self.image_pitch + self.width
    }

    pub fn host_end(&self) -> usize {
        self.host + (self.height - 1) * self.host_pitch + self.width
    }

    /// The size of a host buffer that has all of `spans`.
    pub fn host_bytes(spans: &[Self]) -> usize {
        spans.iter().map(Self::host_end).max().unwrap_or(0)
    }

    /// Adds a line to `spans`, as part of the last copy if it continues that.
    pub fn append(spans: &mut Vec<Span>, image: Range<usize>, host: usize) {
        match spans.last_mut() {
            _ if image.is_empty() => {}
            Some(last) if last.height == 1 && (last.image_end(), last.host_end()) == (image.start, host) => {
                last.width += image.len();
            }
            _ => spans.push(Span::line(image, host)),
        }
    }
}
