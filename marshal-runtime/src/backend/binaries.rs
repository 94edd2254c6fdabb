//! What this process has compiled, so that it compiles nothing twice.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::Unit;
use crate::error::Result;

/// A module or shared library, and its kernel's symbol.
#[derive(Clone)]
pub struct Binary {
    pub code: Vec<u8>,
    pub symbol: String,
}

/// Locked while its unit is being compiled, so that a second thread waits for the first.
type Entry = Arc<Mutex<Option<Binary>>>;

/// `target` is what else the result depends on: the architecture or the compiler.
pub fn compile_once(unit: &Unit, target: &str, compile: impl FnOnce() -> Result<Binary>) -> Result<Binary> {
    static BINARIES: LazyLock<Mutex<HashMap<(Unit, String), Entry>>> = LazyLock::new(Mutex::default);
    let entry = BINARIES.lock().entry((unit.clone(), target.to_owned())).or_default().clone();
    match &mut *entry.lock() {
        Some(binary) => Ok(binary.clone()),
        none => Ok(none.insert(compile()?).clone()),
    }
}
