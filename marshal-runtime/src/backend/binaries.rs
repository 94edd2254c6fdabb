//! Gets a unit compiled: from this process's memory, from the cache on disk, or by a compiler.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;

use super::Unit;
use super::cache::{self, key_of};
pub use super::cache::{Binary, Built};
use crate::cxx::{self, host_code};
use crate::error::{Error, Result};

const ADVICE: &str = "marshal left out this source's host code first, and any `<header>` that it could not find. If \
    the errors are in host code, cut that: a kernel's source needs no `main`, `<<<..>>>`, Thrust or call of CUDA's runtime.";

/// Locked while its unit is being compiled, so that a second thread waits for the first.
type Slot = Arc<Mutex<Option<Binary>>>;

/// `compiler` is what else the result depends on. `compile` takes the name and text of the files that are in
/// memory, of which the first includes the others.
pub fn compile_once(
    unit: &Unit,
    compiler: impl Hash,
    compile: impl Fn(&[(String, String)]) -> Result<Built>,
) -> Result<Binary> {
    static BINARIES: LazyLock<Mutex<HashMap<u128, Slot>>> = LazyLock::new(Mutex::default);
    let key = key_of((env!("CARGO_PKG_VERSION"), cxx::REVISION, unit, compiler));
    let slot = BINARIES.lock().entry(key).or_default().clone();
    let mut slot = slot.lock();
    if let Some(binary) = slot.clone().or_else(|| cache::get(key)) {
        return Ok(slot.insert(binary).clone());
    }
    let built = without_host_code(unit, compile)?;
    // The compiler may have read either text of a file that has changed since the key was taken.
    if unit.included.is_complete && unit.included.changed().is_none() {
        *slot = Some(built.binary.clone());
        cache::put(key, &built);
    }
    Ok(built.binary)
}

/// Host code is told from the device's by its text alone. If that goes wrong, the source is tried as it is.
fn without_host_code(unit: &Unit, compile: impl Fn(&[(String, String)]) -> Result<Built>) -> Result<Built> {
    let whole = || compile(&unit.included.in_memory());
    match host_code::without(&unit.included).map(|files| compile(&files)) {
        None => whole(),
        Some(Err(Error::Compile { log, .. })) => {
            whole().map_err(|_| unit.failure(format!("{}\n{ADVICE}", log.trim_end())))
        }
        Some(built) => built,
    }
}
