//! Loads marshal's own kernels, once for each backend.

use std::sync::OnceLock;

use super::{Backend, Builtin, Function};
use crate::error::Error;

#[derive(Default)]
pub struct BuiltinKernels(OnceLock<Option<Vec<Box<dyn Function>>>>);

impl BuiltinKernels {
    /// `None` if loading has failed, as when the driver may not compile PTX.
    pub fn get(&self, backend: &dyn Backend, code: &Builtin) -> Option<&[Box<dyn Function>]> {
        if self.0.get().is_none() {
            match backend.load_builtin(code) {
                // The card may have room the next time.
                Err(Error::OutOfMemory { .. }) => return None,
                loaded => _ = self.0.set(loaded.ok()),
            }
        }
        self.0.get()?.as_deref()
    }
}
