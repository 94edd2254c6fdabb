//! Finds pointers in device bytes from a type's description alone, with no host value to fill.

use super::element::Source;
use crate::error::{Error, FieldPath, Result, Step, Trail, Walk};
use crate::layout::{Bounds, Form, Kind, Member, Pointer, Region, Type, Variant};

/// A pointer as some bytes hold it, not yet checked.
#[derive(Clone, Copy)]
pub struct Link {
    pub target: &'static Type,
    pub form: Form,
    pub address: usize,
    pub len: usize,
    /// The length of a table's columns, or a buffer's capacity.
    room: Option<usize>,
}

impl Link {
    /// Reads a pointer. A counted one looks for its length in `record`, the struct that holds it.
    pub fn read(
        pointer: Pointer,
        target: &'static Type,
        source: &Source,
        record: (&[u8], &[Member]),
    ) -> Result<Self, String> {
        let address = source.word(0);
        let (form, len, room) = match pointer {
            Pointer::One { nullable, .. } => (Form::One, usize::from(!nullable || address != 0), None),
            Pointer::Slice | Pointer::Map | Pointer::Set => (Form::Array, source.word(1), None),
            Pointer::Scratch => (Form::Scratch, source.word(1), None),
            Pointer::Buffer => (Form::Buffer, source.word(1), Some(source.word(2))),
            Pointer::Text => (Form::Text, source.word(1), None),
            Pointer::Table => (Form::Table, source.word(1), Some(source.word(2))),
            Pointer::Counted(count, _) => (Form::Array, count.of(record.0, record.1)?, None),
        };
        Ok(Self { target, form, address, len, room })
    }

    /// How many elements its target takes the room of.
    pub fn room(&self) -> usize {
        self.room.unwrap_or(self.len)
    }

    /// Checks it. An error is named by `trail`, from `path` on.
    pub fn locate(&self, bounds: &Bounds, path: &FieldPath, trail: &Trail) -> Result<Region> {
        let stride = match (self.form, self.room) {
            (Form::Buffer, Some(room)) if self.len > room => {
                return Err(Error::overflow(&path.along(trail), self.len, room));
            }
            (Form::Buffer, _) => None,
            (_, room) => room,
        };
        let region = bounds.locate(self.target, self.address, self.len, stride);
        region.map_err(|reason| Error::data(&path.along(trail), reason))
    }

    /// Gives `found` every pointer in `records`, an array of `ty`, in order: its offset, its path
    /// from the array on, and what it holds. Errors are named from `path` on. With no path, what
    /// has an invalid tag or count is passed over.
    pub fn each(
        ty: &Type,
        form: Form,
        records: &[u8],
        path: Option<&FieldPath>,
        found: &mut dyn FnMut(usize, &Trail, Link) -> Walk,
    ) -> Walk {
        if ty.flat {
            return Ok(());
        }
        let (all, mut search) = (Source::new(records), Search { path, found });
        (0..records.len()).step_by(ty.size).enumerate().try_for_each(|(row, offset)| {
            let step = (form != Form::One).then_some(Step::Index(row));
            search.visit(ty, offset, &all.part(offset, ty, step), (&[], &[]))
        })
    }
}

struct Search<'a> {
    path: Option<&'a FieldPath>,
    found: &'a mut dyn FnMut(usize, &Trail, Link) -> Walk,
}

impl Search<'_> {
    fn visit(&mut self, ty: &Type, at: usize, source: &Source, record: (&[u8], &[Member])) -> Walk {
        let refuse =
            |reason| self.path.map_or(Ok(()), |path| Err(Error::data(&path.along(&source.trail), reason)));
        match ty.kind {
            _ if ty.flat => {}
            Kind::Pointer(pointer, target) => match Link::read(pointer, target(), source, record) {
                Ok(link) => (self.found)(at, &source.trail, link)?,
                Err(reason) => refuse(reason)?,
            },
            Kind::Array(element, len) => {
                for index in 0..len {
                    let offset = index * element.size;
                    let source = source.part(offset, element, Some(Step::Index(index)));
                    self.visit(element, at + offset, &source, record)?;
                }
            }
            Kind::Optional(value) if source.bytes[0] != 0 => {
                self.visit(value, at + value.align, &source.inner(value.align, value), record)?;
            }
            Kind::Struct(_, members) => {
                for member in members {
                    self.visit(
                        member.ty,
                        at + member.offset,
                        &source.member(*member),
                        (source.bytes, members),
                    )?;
                }
            }
            Kind::Enum { tag, variants, .. } => match variant_in(variants, &source.bytes[..tag.size]) {
                Ok(variant) => {
                    let body = variants[variant].body;
                    self.visit(body.ty, at + body.offset, &source.member(body), record)?;
                }
                Err(reason) => refuse(reason)?,
            },
            Kind::Optional(_) | Kind::Empty | Kind::Scalar { .. } | Kind::Address(_) => {}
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
