//! The C library, and an owner for the model that it allocates.

use std::ptr::NonNull;
use std::slice;

use marshal_runtime::{Device, DeviceDeep, OnDevice, Result};

#[allow(dead_code, non_camel_case_types, clippy::all, reason = "bindgen wrote it")]
mod c {
    include!(concat!(env!("OUT_DIR"), "/reactor.rs"));
}

pub use c::Reactor;

// SAFETY: both lead only to plain memory, which the library ties to no thread.
unsafe impl Send for Reactor {}
// SAFETY: as above.
unsafe impl Sync for Reactor {}
// SAFETY: as above.
unsafe impl Send for c::Nuclide {}
// SAFETY: as above.
unsafe impl Sync for c::Nuclide {}

/// It never lends out its `Reactor`, so the lengths stay those that build.rs promises.
pub struct Model(NonNull<Reactor>);

impl Model {
    pub fn new(groups: u16, is_swollen: bool) -> Self {
        // SAFETY: it takes any count that is not negative.
        let reactor = unsafe { c::reactor_create(groups.into(), is_swollen.into()) };
        Self(NonNull::new(reactor).expect("the library aborts if it has no memory"))
    }

    fn reactor(&self) -> &Reactor {
        // SAFETY: it is valid until the drop, and changes only through `&mut self`.
        unsafe { self.0.as_ref() }
    }

    pub fn groups(&self) -> usize {
        self.reactor().n_groups as usize
    }

    pub fn upload(&self, device: &Device) -> Result<OnDevice<Reactor>> {
        self.reactor().to_device(device)
    }

    pub fn read(&mut self, dev: &OnDevice<Reactor>) -> Result<()> {
        // SAFETY: as in `reactor`.
        dev.read_into(unsafe { self.0.as_mut() })
    }

    pub fn solve_in_c(&mut self) {
        // SAFETY: the library made it.
        unsafe { c::reactor_solve(self.0.as_ptr()) }
    }

    /// Each cell's optical depth in each group.
    pub fn depths(&self) -> Vec<&[f64]> {
        // SAFETY: the header gives these lengths, and a read changes none.
        unsafe {
            let rows = slice::from_raw_parts(self.reactor().depths, self.reactor().n_cells as usize);
            rows.iter().map(|&row| slice::from_raw_parts(row, self.groups())).collect()
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: the library made it, and nothing else has it.
        unsafe { c::reactor_destroy(self.0.as_ptr()) }
    }
}
