//! Lists and checks a value's targets, a level at a time, in the order in which the card does.

use std::collections::hash_map::Entry;
use std::ptr;

use rustc_hash::FxHashMap;

use super::references::{Lead, Reference};
use super::{HostImage, values};
use crate::error::{BoxedResult, Error, FieldPath, Result, Trail};
use crate::image::unpack::allowance;
use crate::image::{Link, MOST_LEVELS, Memory, RowLengths, Search, no_resident, records_in, too_deep};
use crate::layout::{self, Extent, Form, Region, Type, WORD};
use crate::walk::{ARENA_SHIFT, BYTES_PER_TARGET, Purpose};

/// What one pointer leads to. A path would take many times as much memory as a small target does, so one is
/// worked out only for an error.
#[derive(Clone)]
pub struct Target {
    pub ty: &'static Type,
    pub form: Form,
    /// Its position in the image.
    pub start: usize,
    pub len: usize,
    /// The elements that it takes the room of.
    pub room: usize,
    /// Its pointer must not be null even if it is empty.
    is_present: bool,
    rows: RowLengths,
    pub parent: usize,
    /// Where its pointer is in the parent's records.
    pub offset: usize,
    /// The first listing of the same shared target, or else its own number.
    pub original: usize,
}

impl Target {
    pub fn region(&self) -> Region {
        Region::new(self.ty, self.start, self.len, (self.form == Form::Table).then_some(self.room))
    }

    /// `None` if its pointer becomes null in a compacted copy.
    pub fn extent(&self) -> Option<Extent> {
        let form = if self.form == Form::Text { Form::Text } else { Form::Array };
        (self.is_present || !form.is_null(self.room)).then(|| Extent::of(self.ty, self.room, form))
    }
}

/// A checked pointer.
pub struct Found<'a> {
    /// The number of the target that it is in, and its path from there.
    pub parent: usize,
    pub trail: &'a Trail<'a>,
    /// Where it is in the image.
    pub position: usize,
    pub link: &'a Link,
    /// It is not null, and no pointer before it has had its target.
    pub is_new: bool,
}

pub struct Trace<'a> {
    pub image: HostImage<'a>,
    /// The root first. Only compacting lists those that hold nothing to walk.
    pub targets: Vec<Target>,
    pub references: Vec<Reference>,
    /// The first listing of each shared target.
    pub originals: FxHashMap<Key, usize>,
    pub levels: usize,
}

/// What tells one shared target from another: its address, length, room, type, and whether it is text.
pub type Key = (usize, usize, usize, u32, Form);

/// The state of a trace that is under way.
struct Tracer<'a> {
    trace: Trace<'a>,
    purpose: Purpose,
    /// One Rust type can have several descriptions, so each has a number that they share.
    type_numbers: FxHashMap<*const Type, u32>,
    identities: FxHashMap<String, u32>,
    spent_bytes: usize,
}

impl<'a> Trace<'a> {
    pub(in crate::walk) fn new(
        image: HostImage<'a>,
        purpose: Purpose,
        mut found: impl FnMut(Found),
    ) -> Result<Self> {
        let root = Target {
            ty: image.root,
            form: Form::One,
            start: 0,
            len: 1,
            room: 1,
            is_present: true,
            rows: RowLengths::NONE,
            parent: 0,
            offset: 0,
            original: 0,
        };
        let (references, originals, type_numbers, identities) = Default::default();
        let trace = Self { image, targets: vec![root], references, originals, levels: 0 };
        let mut tracer = Tracer { trace, purpose, type_numbers, identities, spent_bytes: 0 };
        let (mut memory, mut level) = (Memory::held(image.bounds, image.bytes), 0..1);
        while !level.is_empty() {
            tracer.trace.levels += 1;
            for number in level.clone() {
                // Only a second visit, which knows the path, can name what is wrong.
                let spent_before = tracer.spent_bytes;
                if tracer.visit(number, &FieldPath::default(), &mut memory, &mut found).is_err() {
                    let path = tracer.trace.path_to(number)?;
                    tracer.spent_bytes = spent_before;
                    tracer.visit(number, &path, &mut Memory::held(image.bounds, image.bytes), &mut |_| {})?;
                    return Err(Error::data(&path, ALIASED));
                }
            }
            level = level.end..tracer.trace.targets.len();
        }
        Ok(tracer.trace)
    }

    pub fn path_to(&self, number: usize) -> Result<FieldPath> {
        let upwards = std::iter::successors(Some(number), |&number| Some(self.targets[number].parent));
        let way: Vec<_> =
            upwards.take_while(|&number| number > 0).map(|number| &self.targets[number]).collect();
        way.into_iter()
            .try_rfold(FieldPath::default(), |path, child| self.path_within(path, child.parent, child.offset))
    }

    /// `path`, which leads to the target `parent`, continued to its pointer at `offset`.
    pub fn path_within(&self, mut path: FieldPath, parent: usize, offset: usize) -> Result<FieldPath> {
        let parent @ Target { ty, form, rows, .. } = &self.targets[parent];
        let found = &mut |at, trail: &Trail, _| {
            if at == offset {
                path = path.along(trail);
            }
            Ok(())
        };
        let memory = &mut Memory::held(self.image.bounds, self.image.bytes);
        let records = records_in(self.image.bytes, &parent.region());
        Search { memory, path: None, found }.array(ty, *form, rows, &records)?;
        Ok(path)
    }
}

const ALIASED: &str =
    "pointers form a cycle, or share their targets so often that the copy would be over four times the value";

impl Tracer<'_> {
    /// Checks the elements of a target, and lists what they point to.
    fn visit(
        &mut self,
        number: usize,
        path: &FieldPath,
        memory: &mut Memory,
        found: &mut dyn FnMut(Found),
    ) -> BoxedResult {
        let (image, target) = (self.trace.image, &self.trace.targets[number]);
        if target.original != number {
            return Ok(());
        }
        values::check(image, target, path)?;
        if target.ty.flat || target.len == 0 {
            return Ok(());
        }
        if self.trace.levels > MOST_LEVELS + 1 {
            return Err(Error::data(path, too_deep()).into());
        }
        let (region, form, rows) = (target.region(), target.form, target.rows.clone());
        let found = &mut |offset, trail: &Trail, mut link: Link| {
            match link.reference {
                Some(_) if link.is_absent || self.purpose == Purpose::Report => return Ok(()),
                // Its target may have no other holder left, and must still be a part of the clone.
                Some(layout::Reference::Weak) if self.purpose == Purpose::Clone => link.len = 1,
                Some(reference) => {
                    let lead = self
                        .lead(reference, &link)
                        .map_err(|reason| Error::data(&path.along(trail), reason))?;
                    self.trace.references.push(Reference { parent: number, offset, lead });
                    return Ok(());
                }
                None => {}
            }
            let mut child = self.locate(&link, path, trail)?;
            (child.parent, child.offset) = (number, offset);
            // A null row would end an `until_null` table, so an empty one keeps an address.
            child.is_present |= link.address != 0 && region.ty.bare_pointer().is_some();
            let is_new = self.list(child, &link).ok_or_else(|| Error::data(&path.along(trail), ALIASED))?;
            found(Found { parent: number, trail, position: region.position_of(offset), link: &link, is_new });
            Ok(())
        };
        Search { memory, path: Some(path), found }.array(
            region.ty,
            form,
            &rows,
            &records_in(image.bytes, &region),
        )
    }

    fn lead(&mut self, reference: layout::Reference, link: &Link) -> Result<Lead, String> {
        let (HostImage { bounds, residents, .. }, &Link { target, address, .. }) = (self.trace.image, link);
        match reference {
            layout::Reference::Resident { .. } => residents
                .rename(address, target.identity_hash())
                .map(Lead::Address)
                .ok_or_else(|| no_resident(address)),
            layout::Reference::Weak => {
                bounds.locate(target, address, 1, None)?;
                Ok(Lead::Shared((address, 1, 1, self.number_of(target), Form::Array)))
            }
            layout::Reference::Inner(_) => bounds
                .position_or_end(address)
                .map(Lead::Position)
                .ok_or_else(|| format!("it is `inner`, but its pointer, {address:#x}, is outside the value")),
        }
    }

    fn locate(&self, link: &Link, path: &FieldPath, trail: &Trail) -> Result<Target> {
        let (HostImage { bounds, bytes, is_portable, .. }, &Link { target: ty, form, mut len, .. }) =
            (self.trace.image, link);
        let (mut start, room) = (link.locate(bounds, path, trail)?.start(), link.room());
        // Kernels will push into spare room, and only a compacted copy depends on that being there.
        if self.purpose == Purpose::Compact && (form == Form::Buffer || (form == Form::Arena && !is_portable))
        {
            let whole = bounds.locate(ty, link.address, room, None);
            start = whole.map_err(|reason| Error::data(&path.along(trail), reason))?.start();
        }
        // What was in an arena gets other places, so it starts empty. Only one that has overflowed keeps its counter.
        if self.purpose == Purpose::Compact && form == Form::Arena {
            len = usize::from(
                bytemuck::pod_read_unaligned::<usize>(&bytes[start..][..WORD]) > (room - 1) * WORD,
            );
        }
        let (is_present, rows) = (link.is_nullable && !link.is_absent, link.rows.clone());
        let original = self.trace.targets.len();
        Ok(Target { ty, form, start, len, room, is_present, rows, parent: 0, offset: 0, original })
    }

    /// Whether `target` is new. `None` past the limit on aliasing.
    fn list(&mut self, mut target: Target, link: &Link) -> Option<bool> {
        let is_walked = !target.ty.flat || self.trace.image.checks.within(target.form).apply_to(target.ty);
        // Two fields can share a table of rows and still give those rows other lengths.
        let counts_once = match self.purpose {
            Purpose::Clone => is_walked && link.rows == RowLengths::NONE,
            Purpose::Report => link.rows == RowLengths::NONE,
            _ => link.is_shared,
        };
        let mut is_new = link.address != 0;
        if is_new && counts_once {
            let ty = self.number_of(target.ty);
            let form =
                if matches!(target.form, Form::Text | Form::Table) { target.form } else { Form::Array };
            match self.trace.originals.entry((link.address, target.len, target.room, ty, form)) {
                Entry::Occupied(known) => (target.original, is_new) = (*known.get(), false),
                Entry::Vacant(new) => _ = new.insert(target.original),
            }
        }
        let (is_listed, bytes) = match self.purpose {
            Purpose::Clone | Purpose::Report => (is_new && is_walked, target.len * target.ty.size),
            _ => {
                let shift =
                    if target.form == Form::Arena && self.trace.image.is_portable { ARENA_SHIFT } else { 0 };
                let copied = if is_new { (target.room * target.ty.size) >> shift } else { 0 };
                (link.address != 0 || target.form == Form::Text, BYTES_PER_TARGET + copied)
            }
        };
        if is_listed {
            self.spent_bytes += bytes;
            self.trace.targets.push(target);
        }
        (self.spent_bytes <= allowance(self.trace.image.bounds.size)).then_some(is_new)
    }

    fn number_of(&mut self, ty: &'static Type) -> u32 {
        let (identities, next) = (&mut self.identities, self.type_numbers.len() as u32);
        let number = || *identities.entry(ty.identity()).or_insert(next);
        *self.type_numbers.entry(ptr::from_ref(ty)).or_insert_with(number)
    }
}
