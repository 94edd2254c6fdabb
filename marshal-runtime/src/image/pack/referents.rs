//! Finds the device addresses for pointers that do not own their targets.

use std::any::{Any, TypeId};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::block::Target;
use super::inner::InnerTargets;
use super::shared::SharedTargets;
use crate::error::FieldPath;
use crate::layout::Bounds;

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
    pub(super) shared: SharedTargets,
    /// The shared targets, by their numbers.
    pub(super) placed: Vec<Target>,
    pub(super) inner: InnerTargets,
}

impl Referents {
    /// The device address of `referent` in an image in `bounds`, or why it has none. `cursor` is for inner pointers.
    pub(super) fn address(
        &self,
        referent: Referent,
        bounds: &Bounds,
        cursor: &mut usize,
    ) -> Result<usize, &'static str> {
        let address = match referent {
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
            Referent::Inner(address) => self.inner.address(address, bounds, cursor),
        };
        if self.outside == Outside::Ignored { address.or(Ok(0)) } else { address }
    }
}
