//! Finds the device addresses for pointers that do not own their targets.

use std::any::{Any, TypeId};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::block::{Block, Target};
use super::shared::SharedTargets;
use crate::error::FieldPath;
use crate::layout::{Bounds, Form};

/// A resident's store, which this module cannot name.
pub type Erased = Arc<dyn Any + Send + Sync>;

/// What a [`Reference`](crate::layout::Reference) leads to on the host.
#[derive(Clone, Copy)]
pub enum Referent<'a> {
    /// `key` tells it from any other resident.
    Resident { key: usize, device_address: usize, store: &'a dyn Fn() -> Erased },
    /// The target of an `Arc` that is still alive, as [`Sink::share`](crate::image::Sink::share) would be given it.
    Weak(usize, TypeId),
    /// A host address that is not null.
    Inner(usize),
}

/// What becomes of a `Weak` or an inner pointer whose target is not in the plan.
#[derive(Clone, Copy, PartialEq)]
pub enum Outside {
    /// For a whole value: a `Weak` is null, and an inner pointer is an error.
    OfTheValue,
    /// For a `write`, which keeps the device's pointers: both are null.
    Ignored,
    /// For an edit, whose part may have lost a link to the rest: both are errors.
    Refused,
}

pub struct Referents {
    pub outside: Outside,
    /// Each resident by its key, with the path of its first holder.
    pub residents: FxHashMap<usize, (Erased, FieldPath)>,
    shared: SharedTargets,
    /// The shared targets, by their numbers.
    pub(super) placed: Vec<Target>,
    /// For inner pointers: the host address of each block that is contiguous there, in order. With it is the block that
    /// ends last among those so far, since targets can overlap.
    by_host_address: Vec<(usize, usize)>,
}

impl Referents {
    pub(super) fn new(
        residents: FxHashMap<usize, (Erased, FieldPath)>,
        shared: SharedTargets,
        placed: Vec<Target>,
    ) -> Self {
        Self { outside: Outside::OfTheValue, residents, shared, placed, by_host_address: Vec::new() }
    }

    pub(super) fn index(&mut self, blocks: &[Block]) {
        let mut numbers: Vec<_> =
            (0..blocks.len()).filter(|&number| !blocks[number].host.is_empty()).collect();
        numbers.sort_by_key(|&number| blocks[number].host.start);
        let mut widest = numbers.first().copied().unwrap_or(0);
        let entry = |number: usize| {
            if blocks[number].host.end >= blocks[widest].host.end {
                widest = number;
            }
            (blocks[number].host.start, widest)
        };
        self.by_host_address = numbers.into_iter().map(entry).collect();
    }

    /// The device address of `referent` in an image in `bounds`, or why it has none.
    pub(super) fn address(
        &self,
        referent: Referent,
        blocks: &[Block],
        bounds: &Bounds,
    ) -> Result<usize, &'static str> {
        let position = match referent {
            Referent::Resident { key, device_address, .. } if self.residents.contains_key(&key) => {
                return Ok(device_address);
            }
            Referent::Resident { .. } => return Err("its adapter gives another resident each time"),
            Referent::Weak(address, items) => match self.shared.number_of(&(address, items)) {
                Some(number) => return Ok(self.placed[number].address(bounds)),
                None if self.outside == Outside::OfTheValue => return Ok(0),
                None => Err(
                    "it is a `Weak` to something outside the new part, which an edit cannot find; use `update`",
                ),
            },
            Referent::Inner(address) => self.position_of(address, blocks),
        };
        match position {
            Err(_) if self.outside == Outside::Ignored => Ok(0),
            position => position.map(|position| bounds.address_of(position)),
        }
    }

    fn position_of(&self, address: usize, blocks: &[Block]) -> Result<usize, &'static str> {
        let earlier =
            &self.by_host_address[..self.by_host_address.partition_point(|&(start, _)| start <= address)];
        let block =
            earlier.last().map(|&(_, number)| &blocks[number]).filter(|block| address <= block.host.end);
        let block = block.ok_or("it is `inner`, but points to nothing that is uploaded with it")?;
        let (offset, host_size) = (address - block.host.start, block.host.len() / block.len);
        if block.form == Form::Table {
            Err("it is `inner`, but points into a `soa` array, whose records have no address")
        } else if block.ty.keeps_offset(offset % host_size) {
            Ok(block.place.start + offset / host_size * block.ty.size + offset % host_size)
        } else {
            Err(
                "it is `inner`, but points into a struct whose layout differs on the device; make that `#[repr(C)]`",
            )
        }
    }
}
