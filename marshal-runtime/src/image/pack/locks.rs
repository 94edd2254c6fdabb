//! Keeps a value's locks for as long as it is being uploaded, so that packing finds what measuring did.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, MutexGuard};

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

use super::block::Temporaries;
use crate::image::Element;

/// A `Mutex` or `RwLock`.
///
/// # Safety
///
/// A guard leads into the lock itself, and nothing changes the value there while the guard lives.
pub unsafe trait Lock: Sync {
    type Value: Element;

    /// A guard, or why there is none.
    fn acquire(&self) -> Result<impl Deref<Target = Self::Value>, String>;
}

/// The locks of one plan. A guard must be dropped by the thread that took it, so only the thread that owns this may
/// call `hold` and `keep`.
#[derive(Default)]
pub struct Locks<'v> {
    /// The exposed address of the value behind each lock, by the lock's address and type.
    values: RwLock<FxHashMap<(usize, TypeId), usize>>,
    /// Guards and adapters' results. Either can borrow from the other, so they are on one stack.
    kept: Mutex<Temporaries<'v>>,
    is_not_send: PhantomData<MutexGuard<'static, ()>>,
}

struct Held<G>(G);

// SAFETY: a `Held` is only dropped, with its `Locks`. That is not `Send`, and its owner's thread has taken the guard.
unsafe impl<G> Send for Held<G> {}
// SAFETY: a shared reference to it gives access to nothing.
unsafe impl<G> Sync for Held<G> {}

fn key<L: Lock>(lock: &L) -> (usize, TypeId) {
    (ptr::from_ref(lock).addr(), typeid::of::<L>())
}

impl<'v> Locks<'v> {
    /// The value behind `lock`, which stays locked from now on.
    ///
    /// # Safety
    ///
    /// This thread owns `self`, and the result is not used after `self` is dropped.
    pub unsafe fn hold<L: Lock>(&self, lock: &'v L) -> Result<&'v L::Value, String> {
        if !self.values.read().contains_key(&key(lock)) {
            let guard = lock.acquire()?;
            self.values.write().insert(key(lock), ptr::from_ref(&*guard).expose_provenance());
            self.keep(Arc::new(Held(guard)));
        }
        let value = ptr::from_ref(self.held(lock).expect("it has just been taken"));
        // SAFETY: the value lives as long as its lock, and the caller stops using it when the guard goes.
        Ok(unsafe { &*value })
    }

    /// The value behind `lock`, if this holds it.
    pub fn held<'a, L: Lock>(&'a self, lock: &'a L) -> Option<&'a L::Value> {
        let address = *self.values.read().get(&key(lock))?;
        // SAFETY: a lock of this type at this address is held until `self` is dropped, and its guard borrows it, so it
        // is the same lock. By `Lock`'s contract the value has not moved or changed, and an `Element` is `Sync`.
        Some(unsafe { &*ptr::with_exposed_provenance(address) })
    }

    pub fn keep(&self, temporary: Arc<dyn Send + Sync + 'v>) {
        self.kept.lock().0.push(temporary);
    }
}
