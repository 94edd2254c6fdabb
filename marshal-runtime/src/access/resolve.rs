//! Follows a route through the image as it is now. Only pointers and tags are read from the
//! device, so a route without them does not wait for it.

use std::ops::{Bound, Range};

use super::count::CountField;
use super::place::Place;
use crate::error::{Error, Result, Step, Trail};
use crate::image::route::Turn;
use crate::image::{Link, Source, variant_in};
use crate::layout::{Form, Kind, Member, Pointer, Region, Type};

impl Place<'_> {
    pub(super) fn follow(mut self, route: &[Turn]) -> Result<Self> {
        self.enter()?;
        for &turn in route {
            self.turn(turn)?;
            self.enter()?;
        }
        Ok(self)
    }

    /// Goes through pointers that cannot be absent.
    fn enter(&mut self) -> Result<()> {
        while self.form == Form::One
            && let Kind::Pointer(pointer, _) = self.region.ty.kind
            && !matches!(pointer, Pointer::One { nullable: true, .. })
        {
            self.dereference((&[], &[]))?;
        }
        Ok(())
    }

    fn dereference(&mut self, record: (&[u8], &[Member])) -> Result<()> {
        let Kind::Pointer(pointer, target) = self.region.ty.kind else {
            unreachable!("callers are at a pointer")
        };
        let bytes = self.depend_on(self.region)?;
        let link = Link::read(pointer, target(), &Source::new(&bytes), record);
        let link = link.map_err(|reason| Error::data(&self.path, reason))?;
        (self.region, self.form) =
            (link.locate(&self.store.map()?.bounds, &self.path, &Trail::START)?, link.form);
        Ok(())
    }

    fn depend_on(&mut self, region: Region) -> Result<Vec<u8>> {
        self.through.push(region.hull());
        self.fetch(&region)
    }

    fn turn(&mut self, turn: Turn) -> Result<()> {
        let (region, is_one) = (self.region, self.form == Form::One);
        match (turn, region.ty.kind) {
            (Turn::Member(index), Kind::Struct(_, members)) => self.member(members, index)?,
            (Turn::Variant(index), Kind::Enum { tag, variants, .. }) => {
                let held = variant_in(variants, &self.depend_on(region.part(0, tag))?);
                let held = held.map_err(|reason| Error::data(&self.path, reason))?;
                self.step_to(variants[index].body);
                if held != index {
                    return Err(
                        self.refuse(format!("the device holds the variant `{}`", variants[held].body.name))
                    );
                }
            }
            (Turn::Some, Kind::Optional(value)) => {
                match self.depend_on(region.part(0, Type::BYTE))?[0] {
                    0 => return Err(self.refuse("it is `None`")),
                    1 => self.region = region.part(value.align, value),
                    flag => return Err(Error::data(&self.path, format!("its `has_value` is {flag}"))),
                };
            }
            (Turn::Some, Kind::Pointer(..)) => {
                self.dereference((&[], &[]))?;
                if self.region.len == 0 {
                    return Err(self.refuse("it is `None`"));
                }
            }
            (Turn::Index(index), _) if !is_one => {
                self.index(index, region.len)?;
                self.narrow(index..index + 1);
                self.form = Form::One;
            }
            (Turn::Index(index) | Turn::Column(index), Kind::Array(element, len)) => {
                self.index(index, len)?;
                self.region = region.part(index * element.size, element);
            }
            (Turn::Range(start, end), _) if !is_one => self.range(start, end)?,
            (Turn::Range(..), _) if region.is_transposed() => {
                return Err(
                    self.refuse("its elements are in different columns, so it has no ranges; use `at`")
                );
            }
            (Turn::Range(start, end), Kind::Array(element, len)) => {
                (self.region, self.form) = (Region::array(element, region.start(), len), Form::Array);
                self.range(start, end)?;
            }
            _ => unreachable!("a path's type offers only the turns that its description has"),
        }
        Ok(())
    }

    fn step_to(&mut self, member: Member) {
        self.path.push(Step::Name(member.name));
        self.region = self.region.part(member.offset, member.ty);
    }

    fn member(&mut self, members: &[Member], index: usize) -> Result<()> {
        let parent = self.region;
        self.step_to(members[index]);
        self.count = self.count.or(CountField::new(parent, index));
        if let Kind::Pointer(Pointer::Counted(count, _), _) = self.region.ty.kind {
            let mut record = vec![0; parent.ty.size];
            for Member { offset, ty, .. } in count.reads.iter().map(|&read| members[read]) {
                record[offset..][..ty.size].copy_from_slice(&self.fetch(&parent.part(offset, ty))?);
            }
            self.dereference((&record, members))?;
        }
        Ok(())
    }

    fn index(&mut self, index: usize, len: usize) -> Result<()> {
        self.path.push(Step::Index(index));
        if index < len { Ok(()) } else { Err(self.out_of_range(len)) }
    }

    fn range(&mut self, start: Bound<usize>, end: Bound<usize>) -> Result<()> {
        let start = match start {
            Bound::Included(first) => first,
            Bound::Excluded(before) => before.saturating_add(1),
            Bound::Unbounded => 0,
        };
        let end = match end {
            Bound::Included(last) => last.saturating_add(1),
            Bound::Excluded(end) => end,
            Bound::Unbounded => self.region.len,
        };
        self.path.push(Step::Range(start, end));
        if start > end || end > self.region.len {
            return Err(self.out_of_range(self.region.len));
        }
        self.narrow(start..end);
        Ok(())
    }

    fn narrow(&mut self, rows: Range<usize>) {
        self.region = self.region.rows(rows.clone());
        if let Some(count) = &mut self.count {
            count.narrow(rows);
        }
    }

    fn out_of_range(&self, len: usize) -> Error {
        self.refuse(format!("it is out of range; the device has {len} element(s) there"))
    }
}
