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

/// A cached binary. It is locked during compilation, so that a second thread waits instead of compiling too.
type Slot = Arc<Mutex<Option<Binary>>>;

/// The binary of `unit`, from a cache or else from `compile`. `compiler` is the rest of the cache key. `compile` takes
/// the name and text of each in-memory file, the main one first.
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
    // A file that changed after it was hashed may have been compiled in either version, so that is not cached.
    if unit.included.is_complete && unit.included.changed().is_none() {
        *slot = Some(built.binary.clone());
        cache::put(key, &built);
    }
    Ok(built.binary)
}

/// Compiles `unit` with its host code removed. The removal is a heuristic, so on failure the whole source is tried.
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
