//! Follows a route through the image as it is now. Only pointers and tags are read from the
//! device, so a route without them does not wait for it.

use std::ops::{Bound, Range};

use super::count::{CountField, Terminated};
use super::place::Place;
use crate::error::{Error, Result, Step, Trail};
use crate::image::route::Turn;
use crate::image::{HeldCounts, Link, RowLengths, Source, variant_in};
use crate::layout::{Bare, Form, Kind, LengthRule, Member, Pointer, Region, Type};
use crate::transfer::on_demand;

impl Place<'_> {
    pub(super) fn follow(mut self, route: &[Turn]) -> Result<Self> {
        // Where bare pointers at the current place get their lengths. A row's index is that of the place's first
        // element.
        let counts = &mut HeldCounts::Row(RowLengths::NONE, 0);
        self.enter(counts)?;
        for &turn in route {
            self.turn(turn, counts)?;
            self.enter(counts)?;
        }
        Ok(self)
    }

    /// Follows pointers that cannot be absent, and views an opaque field as an array of bytes.
    fn enter(&mut self, counts: &mut HeldCounts) -> Result<()> {
        while self.form == Form::One {
            match self.region.ty.kind {
                Kind::Pointer(pointer, _) if !pointer.is_nullable() => self.dereference(counts)?,
                Kind::Opaque => {
                    self.region = Region::array(Type::BYTE, self.region.start(), self.region.bytes());
                    self.form = Form::Array;
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn dereference(&mut self, counts: &mut HeldCounts) -> Result<()> {
        let Kind::Pointer(pointer, target) = self.region.ty.kind else {
            unreachable!("callers are at a pointer")
        };
        let (bytes, bounds) = (self.depend_on(self.region)?, &self.store.map()?.bounds);
        let memory = &mut on_demand(&self.store.memory, bounds);
        let link = Link::read(pointer, target(), &Source::new(&bytes), counts.get(), memory);
        let link = link.map_err(|unreadable| unreadable.at(&self.path))?;
        if link.is_absent {
            return Err(self.refuse("it is `None`"));
        }
        (self.region, self.form) = (link.locate(bounds, &self.path, &Trail::START)?, link.form);
        if let Pointer::Bare(Bare { length: rule @ LengthRule::Until(_), .. }) = pointer {
            self.terminated = Some(Terminated { array: self.region, rule });
        }
        *counts = HeldCounts::Row(link.rows, 0);
        Ok(())
    }

    fn depend_on(&mut self, region: Region) -> Result<Vec<u8>> {
        self.through.push(region.hull());
        self.fetch(&region)
    }

    fn turn(&mut self, turn: Turn, counts: &mut HeldCounts) -> Result<()> {
        let (region, is_one) = (self.region, self.form == Form::One);
        match (turn, region.ty.kind) {
            (Turn::Member(index), Kind::Struct(_, members)) => self.member(members, index, counts)?,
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
            (Turn::Some, Kind::Pointer(..)) => self.dereference(counts)?,
            (Turn::Index(index), _) if !is_one => {
                self.index(index, region.len)?;
                self.narrow(index..index + 1);
                self.form = Form::One;
                if let HeldCounts::Row(_, row) = counts {
                    *row += index;
                }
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

    fn member(&mut self, members: &'static [Member], index: usize, counts: &mut HeldCounts) -> Result<()> {
        let parent = self.region;
        self.step_to(members[index]);
        self.count = self.count.or(CountField::new(parent, index));
        if self.region.ty.bare_pointer().is_some() {
            let mut record = vec![0; parent.ty.size];
            for Member { offset, ty, .. } in
                self.region.ty.length_sources(members).iter().map(|&read| members[read])
            {
                record[offset..][..ty.size].copy_from_slice(&self.fetch(&parent.part(offset, ty))?);
            }
            *counts = HeldCounts::Record(record, members);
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
