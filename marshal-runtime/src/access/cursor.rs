//! Follows a route through the image as it is now. Only pointers and tags are read from the
//! device, so a route without them does not wait for it.

use std::ops::{Bound, Range};

use super::count::{CountField, Terminated};
use super::image_bytes::ImageBytes;
use crate::error::{Error, FieldPath, Overflow, Result, Step, Trail};
use crate::image::route::Turn;
use crate::image::{HeldCounts, Link, Memory, RowLengths, Source, variant_in};
use crate::layout::{Bare, Form, Kind, LengthRule, Member, Pointer, Region, Type, WORD};

/// A located part of an image.
pub struct Cursor {
    pub region: Region,
    pub form: Form,
    pub path: FieldPath,
    /// How many turns it has begun to take.
    pub turns: usize,
    /// Set if the region is all that a pointer leads to.
    pub holder: Option<FollowedPointer>,
    /// The positions of the pointers and tags that were read on the way.
    pub(super) through: Vec<Range<usize>>,
    /// Set if the region is, or is part of, a field that a `len` expression names.
    count: Option<CountField>,
    /// Set if the region is, or is part of, an array that `until` ends.
    terminated: Option<Terminated>,
    keys: Keys,
    /// The struct that the region is a member of.
    owner: Option<Region>,
    /// Where bare pointers in the region get their lengths. A row's index is that of the region's first element.
    counts: HeldCounts,
}

/// Where a region stands to the keys of the maps and sets on the way to it.
#[derive(Clone, Copy, Default, PartialEq)]
enum Keys {
    #[default]
    Apart,
    /// It is some of a map's entries, each a key and a value.
    InEntries,
    InKey,
}

pub struct FollowedPointer {
    /// The pointer's own place.
    pub slot: Region,
    pub pointer: Pointer,
    pub link: Link,
    /// The struct that it is a member of.
    pub owner: Option<Region>,
}

impl FollowedPointer {
    /// Where a turn from the pointer's target leads, if that is a map or set.
    fn keys(&self) -> Option<Keys> {
        let is_of = |name| self.owner.is_some_and(|owner| owner.ty.is_builtin(name));
        match self.pointer {
            Pointer::Map => Some(Keys::InEntries),
            Pointer::Set => Some(Keys::InKey),
            _ if is_of("IndexMap") => Some(Keys::InEntries),
            _ => is_of("IndexSet").then_some(Keys::InKey),
        }
    }
}

/// Whether a path goes through a pointer with no turn.
fn is_entered(pointer: Pointer) -> bool {
    !pointer.is_nullable() && !matches!(pointer, Pointer::Reference(_) | Pointer::Arena)
}

impl Cursor {
    pub fn new(region: Region, form: Form) -> Self {
        let (path, turns, holder, through, count, terminated, keys, owner) = Default::default();
        Self {
            region,
            form,
            path,
            turns,
            holder,
            through,
            count,
            terminated,
            keys,
            owner,
            counts: HeldCounts::Row(RowLengths::NONE, 0),
        }
    }

    pub fn at_root(root: &'static Type) -> Self {
        Self::new(Region::array(root, 0, 1), Form::One)
    }

    /// Goes back to the root, keeping its own memory.
    pub fn restart(&mut self, root: &'static Type) {
        let (mut path, mut through) = (std::mem::take(&mut self.path), std::mem::take(&mut self.through));
        path.clear();
        through.clear();
        *self = Self { path, through, ..Self::at_root(root) };
    }

    pub fn follow(&mut self, route: &[Turn], image: &impl ImageBytes) -> Result<()> {
        self.enter(image)?;
        for &turn in route {
            self.keys = match (self.keys, turn) {
                (Keys::Apart, _) => {
                    self.holder.as_ref().and_then(FollowedPointer::keys).unwrap_or(Keys::Apart)
                }
                (Keys::InEntries, Turn::Member(0)) => Keys::InKey,
                (Keys::InEntries, Turn::Member(_)) => Keys::Apart,
                (keys, _) => keys,
            };
            (self.holder, self.turns) = (None, self.turns + 1);
            self.turn(turn, image)?;
            self.enter(image)?;
        }
        Ok(())
    }

    pub fn refuse(&self, reason: impl Into<String>) -> Error {
        Error::field(&self.path, reason)
    }

    /// Set if the region is all that has fitted into a buffer.
    pub fn overflow(&self) -> Option<Overflow> {
        let link = &self.holder.as_ref()?.link;
        Some(Overflow::of_buffer(&self.path, link.wanted?, link.len))
    }

    /// Whether the lengths of other arrays depend on the region.
    pub fn is_a_count(&self) -> bool {
        self.count.is_some()
    }

    /// Whether the region has or is part of some of the keys of a map or set, which must stay in order.
    pub fn has_keys(&self) -> bool {
        self.keys != Keys::Apart
    }

    /// Which array would get another length, through its count field or its terminator, if `records` were written here.
    pub fn changed_length(
        &self,
        records: impl FnOnce() -> Result<Vec<u8>>,
        image: &impl ImageBytes,
    ) -> Result<Option<String>> {
        let fetch = |region: &Region| image.records(region);
        match (self.count, self.terminated) {
            _ if self.region.bytes() == 0 => Ok(None),
            (Some(count), _) => count.changed_length((&self.region, &records()?), image.bounds(), fetch),
            (_, Some(array)) => array.changed_length((&self.region, &records()?), fetch),
            _ => Ok(None),
        }
    }

    /// Follows pointers that cannot be absent, and views an opaque field as an array of bytes.
    fn enter(&mut self, image: &impl ImageBytes) -> Result<()> {
        while self.form == Form::One {
            match self.region.ty.kind {
                Kind::Pointer(pointer, _) if is_entered(pointer) => self.dereference(image)?,
                Kind::Opaque => {
                    self.region = Region::array(Type::BYTE, self.region.start(), self.region.bytes());
                    (self.form, self.holder) = (Form::Array, None);
                }
                _ => break,
            }
        }
        Ok(())
    }

    fn dereference(&mut self, image: &impl ImageBytes) -> Result<()> {
        let (slot, bounds) = (self.region, image.bounds());
        let Kind::Pointer(pointer, target) = slot.ty.kind else { unreachable!("callers are at a pointer") };
        let words: [_; 3 * WORD] = self.depend_on(slot, image)?;
        let mut memory = match pointer {
            Pointer::Bare(_) => Memory::fetched(bounds, |range| {
                image.staged(&Region::array(Type::BYTE, range.start, range.len()))
            }),
            _ => Memory::held(bounds, &[]),
        };
        let link = Link::read(pointer, target(), &Source::new(&words), self.counts.get(), &mut memory);
        let link = link.map_err(|unreadable| unreadable.at(&self.path))?;
        if link.is_absent {
            return Err(self.refuse("it is `None`"));
        }
        // A resident is another value, so a path ends at the pointer to it.
        if link.reference.is_some() {
            return Ok(());
        }
        (self.region, self.form) = (link.locate(bounds, &self.path, &Trail::START)?, link.form);
        if let Pointer::Bare(Bare { length: rule @ LengthRule::Until(_), .. }) = pointer {
            self.terminated = Some(Terminated { array: self.region, rule });
        }
        self.counts = HeldCounts::Row(link.rows.clone(), 0);
        self.holder = Some(FollowedPointer { slot, pointer, link, owner: self.owner.take() });
        Ok(())
    }

    /// Starts with the bytes of `region`, which is one pointer or tag.
    fn depend_on<const N: usize>(&mut self, region: Region, image: &impl ImageBytes) -> Result<[u8; N]> {
        self.through.push(region.hull());
        let mut bytes = [0; N];
        image.read(region.start(), &mut bytes[..region.bytes()]).map(|()| bytes)
    }

    fn turn(&mut self, turn: Turn, image: &impl ImageBytes) -> Result<()> {
        let (region, is_one, owner) = (self.region, self.form == Form::One, self.owner.take());
        match (turn, region.ty.kind) {
            (Turn::Member(index), Kind::Struct(_, members)) => self.member(members, index, image)?,
            (Turn::Variant(index), Kind::Enum { tag, variants, .. }) => {
                let bytes: [_; WORD] = self.depend_on(region.part(0, tag), image)?;
                let held = variant_in(variants, &bytes[..tag.size])
                    .map_err(|reason| Error::data(&self.path, reason))?;
                self.step_to(variants[index].body);
                if held != index {
                    return Err(
                        self.refuse(format!("the device holds the variant `{}`", variants[held].body.name))
                    );
                }
            }
            (Turn::Some, Kind::Optional(value)) => match self.depend_on(region.part(0, Type::BYTE), image)? {
                [0] => return Err(self.refuse("it is `None`")),
                [1] => self.region = region.part(value.align, value),
                [flag] => return Err(Error::data(&self.path, format!("its `has_value` is {flag}"))),
            },
            (Turn::Version(wanted), Kind::Struct(_, members)) => {
                if self.depend_on(region.part(0, members[0].ty), image)? != wanted.to_le_bytes() {
                    return Err(self.refuse("the device's map does not have that key"));
                }
            }
            (Turn::Some, Kind::Pointer(..)) => {
                self.owner = owner;
                self.dereference(image)?;
            }
            (Turn::Index(index), _) if !is_one => {
                self.index(index, region.len)?;
                self.narrow(index..index + 1);
                self.form = Form::One;
                if let HeldCounts::Row(_, row) = &mut self.counts {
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

    fn member(&mut self, members: &'static [Member], index: usize, image: &impl ImageBytes) -> Result<()> {
        let parent = self.region;
        self.step_to(members[index]);
        self.owner = Some(parent);
        self.count = self.count.or(CountField::new(parent, index));
        if self.region.ty.bare_pointer().is_some() {
            let mut record = vec![0; parent.ty.size];
            for Member { offset, ty, .. } in
                self.region.ty.length_sources(members).iter().map(|&read| members[read])
            {
                record[offset..][..ty.size].copy_from_slice(&image.records(&parent.part(offset, ty))?);
            }
            self.counts = HeldCounts::Record(record, members);
        }
        Ok(())
    }

    fn index(&mut self, index: usize, len: usize) -> Result<()> {
        self.path.push(Step::Index(index));
        if index < len { Ok(()) } else { Err(self.out_of_range(len)) }
    }

    fn range(&mut self, start: Bound<usize>, end: Bound<usize>) -> Result<()> {
        let (start, end) = ends(start, end, self.region.len);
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

fn ends(start: Bound<usize>, end: Bound<usize>, len: usize) -> (usize, usize) {
    let start = match start {
        Bound::Included(first) => first,
        Bound::Excluded(before) => before.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match end {
        Bound::Included(last) => last.saturating_add(1),
        Bound::Excluded(end) => end,
        Bound::Unbounded => len,
    };
    (start, end)
}

/// The path that `route` spells from a `ty`, with no look at the device. A range is left as `[]`.
pub fn path_of(mut ty: &'static Type, route: &[Turn]) -> FieldPath {
    let (mut path, mut is_one) = (FieldPath::default(), true);
    for &turn in route {
        while let (true, Kind::Pointer(pointer, target)) = (is_one, ty.kind)
            && is_entered(pointer)
        {
            (ty, is_one) = (target(), pointer.form() == Form::One);
        }
        let named = |member: Member| (member.ty, is_one, Some(Step::Name(member.name)));
        let step;
        (ty, is_one, step) = match (turn, ty.kind) {
            (Turn::Member(index), _) => named(ty.members()[index]),
            (Turn::Variant(index), _) => named(ty.variants()[index].body),
            (Turn::Some, Kind::Pointer(pointer, target)) => (target(), pointer.form() == Form::One, None),
            (Turn::Some, Kind::Optional(value)) => (value, true, None),
            (Turn::Version(_), _) => (ty, true, None),
            (Turn::Index(index), Kind::Array(element, _)) if is_one => {
                (element, true, Some(Step::Index(index)))
            }
            (Turn::Column(index), Kind::Array(element, _)) => (element, false, Some(Step::Index(index))),
            (Turn::Index(index), _) => (ty, true, Some(Step::Index(index))),
            (Turn::Range(..), Kind::Array(element, _)) if is_one => (element, false, Some(Step::Every)),
            _ => (ty, false, Some(Step::Every)),
        };
        step.into_iter().for_each(|step| path.push(step));
    }
    path
}
