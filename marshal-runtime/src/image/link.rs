//! Finds pointers in device bytes from a type's description alone, with no host value to fill.

use super::memory::Unreadable;
use super::{Counts, Memory, RowLengths, Source};
use crate::error::{BoxedResult, Error, FieldPath, Result, Step, Trail};
use crate::layout::{
    Bounds, Form, Kind, LengthRule, MOST_ROOM_BYTES, Pointer, Reference, Region, Type, Variant, WORD,
};

/// A pointer decoded from device bytes, not yet validated.
#[derive(Clone)]
pub struct Link {
    pub target: &'static Type,
    pub form: Form,
    pub address: usize,
    /// How many elements it owns and holds. For a buffer that has overflowed, those that fitted.
    pub len: usize,
    /// The length that kernels have asked for, if that is more than a buffer's capacity.
    pub wanted: Option<usize>,
    pub reference: Option<Reference>,
    /// The pointer is null, and that stands for `None`.
    pub is_absent: bool,
    pub is_nullable: bool,
    /// The pointer is an `Arc`.
    pub is_shared: bool,
    /// The lengths of its elements, if those are the rows of a `T**`.
    pub rows: RowLengths,
    /// The length of a table's columns, a buffer's capacity, or a length with its terminator.
    room: Option<usize>,
}

impl Link {
    /// Reads a pointer. A bare one finds its length in `counts` or in `memory`.
    pub fn read(
        pointer: Pointer,
        target: &'static Type,
        source: &Source,
        counts: Counts,
        memory: &mut Memory,
    ) -> Result<Self, Unreadable> {
        let (address, mut rows) = (source.word(0), RowLengths::NONE);
        let is_absent = pointer.is_nullable() && address == 0;
        let (len, room) = match pointer {
            Pointer::One { .. } => (usize::from(!is_absent), None),
            Pointer::Buffer => (source.word(1).min(source.word(2)), Some(source.word(2))),
            Pointer::Reference(_) => (0, None),
            Pointer::Arena if source.word(1) > MOST_ROOM_BYTES => {
                return Err(format!("its capacity, {}, is more than any arena's", source.word(1)).into());
            }
            Pointer::Arena => (1, Some(1 + source.word(1).div_ceil(WORD))),
            Pointer::Table => (source.word(1), Some(if source.word(1) == 0 { 0 } else { source.word(2) })),
            Pointer::Bare(bare) => {
                let len = match bare.length {
                    _ if is_absent => 0,
                    LengthRule::UntilNull => memory.terminated_len(target, address, bare.length)? - 1,
                    rule if rule.is_terminated() => memory.terminated_len(target, address, rule)?,
                    rule => counts.len(rule)?,
                };
                if len > 0 && target.bare_pointer().is_some() {
                    rows = memory.row_lengths(target, address, len, counts)?;
                }
                (len, (matches!(bare.length, LengthRule::UntilNull) && !is_absent).then(|| len + 1))
            }
            _ => (source.word(1), None),
        };
        let (is_nullable, is_shared) = (pointer.is_nullable(), pointer.is_shared());
        let wanted = (pointer.form() == Form::Buffer).then(|| source.word(1)).filter(|&wanted| wanted > len);
        let reference = if let Pointer::Reference(reference) = pointer { Some(reference) } else { None };
        Ok(Self {
            target,
            form: pointer.form(),
            address,
            len,
            wanted,
            reference,
            is_absent,
            is_nullable,
            is_shared,
            rows,
            room,
        })
    }

    /// How many elements the target has room for.
    pub fn room(&self) -> usize {
        self.room.unwrap_or(self.len)
    }

    /// How many of the pointer's words are the device's own business, which a `write` keeps.
    pub fn kept_words(&self) -> usize {
        match self.form {
            Form::Table | Form::Buffer => 3,
            Form::Arena => 2,
            _ => 1,
        }
    }

    /// Validates the pointer and returns its target. An error names the field `path`, extended by `trail`.
    pub fn locate(&self, bounds: &Bounds, path: &FieldPath, trail: &Trail) -> Result<Region> {
        let stride = self.room.filter(|_| self.form == Form::Table);
        let region = bounds.locate(self.target, self.address, self.len, stride);
        region.map_err(|reason| Error::data(&path.along(trail), reason))
    }
}

/// Gives `found` every pointer in some bytes, in order: its offset, its path and what it holds.
pub struct Search<'a, 'm> {
    pub memory: &'a mut Memory<'m>,
    /// The prefix of the field paths in errors. With `None`, an invalid tag or length is skipped instead.
    pub path: Option<&'a FieldPath>,
    pub found: &'a mut dyn FnMut(usize, &Trail, Link) -> BoxedResult,
}

impl Search<'_, '_> {
    /// Searches `records`, an array of `ty` that a link with `form` and `rows` has led to.
    pub fn array(&mut self, ty: &Type, form: Form, rows: &RowLengths, records: &[u8]) -> BoxedResult {
        if ty.flat {
            return Ok(());
        }
        let all = Source::new(records);
        (0..records.len()).step_by(ty.size).enumerate().try_for_each(|(row, offset)| {
            let step = (form != Form::One).then_some(Step::Index(row));
            self.visit(ty, offset, &all.part(offset, ty, step), Counts::Row(rows, row))
        })
    }

    /// Searches one value, whose pointers' offsets count from `at`.
    pub fn visit(&mut self, ty: &Type, at: usize, source: &Source, counts: Counts) -> BoxedResult {
        let path = self.path;
        let refuse =
            |reason| path.map_or(Ok(()), |path| Err(Error::data(&path.along(&source.trail), reason)));
        match ty.kind {
            _ if ty.flat => {}
            Kind::Pointer(pointer, target) => {
                match Link::read(pointer, target(), source, counts, self.memory) {
                    Ok(link) => (self.found)(at, &source.trail, link)?,
                    Err(Unreadable::Invalid(reason)) => refuse(reason)?,
                    Err(Unreadable::Failed(error)) => return Err(error.into()),
                }
            }
            Kind::Array(element, len) => {
                for index in 0..len {
                    let offset = index * element.size;
                    let source = source.part(offset, element, Some(Step::Index(index)));
                    self.visit(element, at + offset, &source, counts)?;
                }
            }
            Kind::Optional(value) if source.bytes[0] != 0 => {
                self.visit(value, at + value.align, &source.inner(value.align, value), counts)?;
            }
            Kind::Struct(_, members) => {
                let counts = Counts::Record(source.bytes, members);
                for member in members {
                    self.visit(member.ty, at + member.offset, &source.member(*member), counts)?;
                }
            }
            Kind::Enum { tag, variants, .. } => match variant_in(variants, &source.bytes[..tag.size]) {
                Ok(variant) => {
                    let body = variants[variant].body;
                    self.visit(body.ty, at + body.offset, &source.member(body), counts)?;
                }
                Err(reason) => refuse(reason)?,
            },
            Kind::Optional(_) | Kind::Empty | Kind::Scalar { .. } | Kind::Opaque | Kind::Address(_) => {}
        }
        Ok(())
    }
}

/// The index of the variant whose tag is `tag`.
#[inline(always)]
pub fn variant_in(variants: &[Variant], tag: &[u8]) -> Result<usize, String> {
    let found = variants.iter().position(|variant| variant.tag.to_le_bytes()[..tag.len()] == *tag);
    found.ok_or_else(|| {
        let mut wide = [0; size_of::<u128>()];
        wide[..tag.len()].copy_from_slice(tag);
        format!("its tag is {}, which no variant has", u128::from_le_bytes(wide))
    })
}

pub fn no_resident(address: usize) -> String {
    format!("its pointer, {address:#x}, does not lead to a resident of its type that the value holds")
}
