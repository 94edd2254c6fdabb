//! An `Arc`, as the sinks see it.

use std::any::TypeId;

use super::Items;
use super::block::Target;
use super::measure::Measurer;
use super::packer::Packer;
use crate::error::BoxedResult;

pub trait Holder: Sync {
    type Items<'v>: Items<'v>
    where
        Self: 'v;

    fn items(&self) -> Self::Items<'_>;

    /// The strong count, which includes holders outside the value.
    fn count(&self) -> usize;
}

/// A [`Holder`] with its type erased.
pub trait AnyHolder<'v>: Sync {
    fn items_type(&self) -> TypeId;

    /// Measures the target, and gives it unplaced, with the size of its elements if those hold pointers.
    fn measure(&'v self, measurer: &mut Measurer<'v, '_>) -> BoxedResult<(Target, Option<usize>)>;

    fn pack(&'v self, packer: &mut Packer) -> BoxedResult;
}

impl<'v, H: Holder + 'v> AnyHolder<'v> for H {
    fn items_type(&self) -> TypeId {
        typeid::of::<H::Items<'v>>()
    }

    fn measure(&'v self, measurer: &mut Measurer<'v, '_>) -> BoxedResult<(Target, Option<usize>)> {
        let (items, ty) = (self.items(), H::Items::TYPE);
        let target = Target::new(H::Items::FORM, items.extent());
        measurer.shared_target(items).map(|()| (target, (!ty.flat).then_some(ty.size)))
    }

    fn pack(&'v self, packer: &mut Packer) -> BoxedResult {
        packer.shared_target(self.items())
    }
}
