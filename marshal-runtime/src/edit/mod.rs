//! Changes lengths and pointers in a value that stays on its device.
//!
//! A call only records its edit, and packs the new elements. At the end the whole batch is tried on an overlay of the
//! image, again after each fetch of the bytes that it turned out to need, and what the overlay then holds is written.

mod array;
mod batch;
mod field;
mod indexed;
mod keyed;
mod overlay;
mod room;
mod trial;

use std::fmt;
use std::marker::PhantomData;

pub use field::FieldEdit;

use crate::access::{DeviceDeep, OnDevice, Store, turns_of};
use crate::error::Result;
use crate::image::route::{Path, Route};
use batch::Batch;

/// A batch of changes to a `T` on a device, from [`OnDevice::edit`].
pub struct Edit<'a, T> {
    store: &'a Store,
    batch: Batch,
    value: PhantomData<fn() -> T>,
}

impl<T: DeviceDeep> OnDevice<T> {
    /// Changes parts of the value, lengths and variants too, at the cost of what changes.
    ///
    /// The edits act in order on the value as it is now, when `edits` has returned, and take a few round trips however
    /// many they are. If one cannot be made, the error names its path and none is. The root's address stays, but all
    /// else may move.
    ///
    /// ```
    /// use marshal_runtime::{Device, DeviceDeep};
    ///
    /// let mut dev = vec![vec![1u32], vec![2, 3]].to_device(&Device::auto()?)?;
    /// dev.edit(|e| {
    ///     e.field(|rows| rows).push(&vec![4])?;
    ///     e.field(|rows| rows.at(2)).extend(&[5, 6])?;
    ///     e.field(|rows| rows).swap_remove(0)
    /// })?;
    /// assert_eq!(Vec::from_device(&dev)?, [vec![4, 5, 6], vec![2, 3]]);
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn edit<R>(&mut self, edits: impl FnOnce(&mut Edit<'_, T>) -> Result<R>) -> Result<R> {
        let _span = span!("edit");
        let result = self.store.beside_exports(|store| {
            let mut edit = Edit { batch: Batch::new(store)?, store, value: PhantomData };
            let result = edits(&mut edit)?;
            let Edit { batch, .. } = edit;
            store.note_write();
            batch.commit(store).map(|()| result)
        })?;
        self.store.reclaim_if_due().map(|()| result)
    }
}

impl<T: DeviceDeep> Edit<'_, T> {
    /// One part of the value, by a path as for [`OnDevice::field`]. It is looked up after the earlier edits.
    pub fn field<P: Path>(&mut self, path: impl FnOnce(T::DevicePath) -> P) -> FieldEdit<'_, P::Edited> {
        let path = path(Route::start::<T>());
        let route = turns_of::<T>(Path::marshal_route(&path)).map(|turns| self.batch.add_route(turns));
        FieldEdit::new(self.store, &mut self.batch, route)
    }
}

impl<T> fmt::Debug for Edit<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Edit<{}>", std::any::type_name::<T>())
    }
}
