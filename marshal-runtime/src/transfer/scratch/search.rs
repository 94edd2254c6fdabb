//! Finds the pointers in one array that lead to scratch arrays, directly or through others.

use std::ops::Range;

use crate::error::{FieldPath, Result, Trail};
use crate::image::{Link, Memory, RowLengths, Search};
use crate::layout::{Bounds, Form, Kind, Reach, Region, Type};

/// A target, or some rows of a long one.
pub struct Array {
    pub region: Region,
    pub form: Form,
    pub records: Vec<u8>,
    pub(super) rows: RowLengths,
    /// In the order of their offsets.
    pub(super) pointers: Vec<Pointer>,
}

pub struct Pointer {
    pub offset: usize,
    /// Tells apart the variants that have a pointer at this offset. `None` if the array has no enum.
    pub path: Option<Box<FieldPath>>,
    pub target: Target,
}

pub enum Target {
    /// The numbers of its parts.
    Arrays(Range<usize>),
    Scratch(Range<usize>),
}

impl Array {
    pub(super) fn new(region: Region, form: Form, rows: RowLengths) -> Self {
        Self { region, form, records: Vec::new(), rows, pointers: Vec::new() }
    }

    /// Lists the pointers in the records. Returns the targets that have yet to be numbered, each with its pointer's index.
    pub(super) fn search(&mut self, memory: &mut Memory) -> Result<Vec<(usize, Array)>> {
        let Self { region, form, records, rows, pointers } = self;
        let (bounds, unnamed, mut children) = (memory.bounds, FieldPath::default(), Vec::new());
        let has_variants = has_variants(region.ty);
        pointers.reserve_exact(region.len);
        let found = &mut |offset, trail: &Trail, link: Link| {
            let target = if link.form == Form::Scratch {
                elements(&link, bounds).map(Target::Scratch)
            } else if link.len > 0 && !link.target.flat && Reach::of(link.target).has_scratch {
                link.locate(bounds, &unnamed, trail).ok().map(|region| {
                    children.push((pointers.len(), Array::new(region, link.form, link.rows)));
                    Target::Arrays(0..0)
                })
            } else {
                None
            };
            let path = || has_variants.then(|| Box::new(unnamed.along(trail)));
            pointers.extend(target.map(|target| Pointer { offset, path: path(), target }));
            Ok(())
        };
        Search { memory, path: None, found }.array(region.ty, *form, rows, records)?;
        Ok(children)
    }
}

/// Whether the bytes of a `ty` hold an enum with pointers.
fn has_variants(ty: &Type) -> bool {
    match ty.kind {
        Kind::Array(inner, _) | Kind::Optional(inner) => has_variants(inner),
        Kind::Struct(_, members) => members.iter().any(|member| has_variants(member.ty)),
        Kind::Enum { .. } => !ty.flat,
        _ => false,
    }
}

/// Where a scratch array starts and ends. One that a kernel has emptied still has its place.
fn elements(link: &Link, bounds: &Bounds) -> Option<Range<usize>> {
    let start = bounds.locate(link.target, link.address, link.len.max(1), None).ok()?.start();
    (link.target.size > 0).then(|| start..start + link.len * link.target.size)
}
