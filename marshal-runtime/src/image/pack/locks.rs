//! Keeps a value's locks for as long as it is being uploaded, so that packing finds what measuring did.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Deref;
use std::ptr;
use std::sync::{Arc, MutexGuard};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::image::Element;

/// A `Mutex` or `RwLock`.
///
/// # Safety
///
/// A guard leads into the lock itself, at the same offset in every lock of the type, and nothing changes the value
/// there while the guard lives. The type has a size.
pub unsafe trait Lock: Sync {
    type Value: Element;

    /// A guard, or why there is none.
    fn acquire(&self) -> Result<impl Deref<Target = Self::Value>, String>;
}

/// The locks of one plan. A guard must be dropped by the thread that took it, so only the thread that owns this may
/// call `hold` and `keep`.
#[derive(Default)]
pub struct Locks<'v> {
    taken: Mutex<Taken<'v>>,
    /// `seal` moves the locks here, where all threads can look without a lock.
    sealed: LockSet,
    is_not_send: PhantomData<MutexGuard<'static, ()>>,
}

#[derive(Default)]
struct Taken<'v> {
    locks: LockSet,
    /// Guards and adapters' results. Either can borrow from the other, so the newest is dropped first.
    kept: Vec<Kept<'v>>,
}

impl Drop for Taken<'_> {
    fn drop(&mut self) {
        // A vector drops from the front, and goes on in that order after a panic.
        self.kept.reverse();
    }
}

/// A small value that waits to be dropped. Boxing each guard would take longer than locking does.
///
/// A guard is not `Send`, but it is only dropped, with its `Locks`. That is not `Send`, and its thread has taken the guard.
struct Kept<'v> {
    value: MaybeUninit<[usize; 4]>,
    drop: unsafe fn(*mut ()),
    borrows: PhantomData<&'v ()>,
}

impl<'v> Kept<'v> {
    fn new<T: 'v>(value: T) -> Self {
        const { assert!(size_of::<T>() <= size_of::<[usize; 4]>() && align_of::<T>() <= align_of::<usize>()) };
        // SAFETY: `Kept::drop` alone calls this, once, with the `T` that is written below.
        let drop = |value: *mut ()| unsafe { value.cast::<T>().drop_in_place() };
        let mut kept = Self { value: MaybeUninit::uninit(), drop, borrows: PhantomData };
        // SAFETY: the assertion above says that a `T` fits there.
        unsafe { kept.value.as_mut_ptr().cast::<T>().write(value) };
        kept
    }
}

impl Drop for Kept<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` has made the function for this value.
        unsafe { (self.drop)(self.value.as_mut_ptr().cast()) }
    }
}

/// Locks by their type and address. Neighbours share an entry, so that an array of them takes few cache misses.
#[derive(Default)]
struct LockSet(FxHashMap<(usize, TypeId), Neighbours>);

#[derive(Default)]
struct Neighbours {
    members: u64,
    value_offset: usize,
}

impl LockSet {
    /// The lock's entry and bit. Two locks of a type never overlap, so they cannot share both.
    fn place<L: Lock>(lock: &L) -> ((usize, TypeId), u64) {
        let number = ptr::from_ref(lock).addr() / size_of::<L>();
        ((number / 64, typeid::of::<L>()), 1 << (number % 64))
    }

    fn value<L: Lock>(&self, lock: &L) -> Option<*const L::Value> {
        let (key, bit) = Self::place(lock);
        let neighbours = self.0.get(&key).filter(|neighbours| neighbours.members & bit != 0)?;
        Some(ptr::from_ref(lock).wrapping_byte_add(neighbours.value_offset).cast())
    }
}

impl<'v> Locks<'v> {
    /// The value behind `lock`, which stays locked from now on.
    ///
    /// # Safety
    ///
    /// This thread owns `self`, which is not sealed, and the result is not used after `self` is dropped.
    pub unsafe fn hold<L: Lock>(&self, lock: &'v L) -> Result<&'v L::Value, String> {
        let (Taken { locks, kept }, (key, bit)) = (&mut *self.taken.lock(), LockSet::place(lock));
        let neighbours = locks.0.entry(key).or_default();
        if neighbours.members & bit == 0 {
            let guard = lock.acquire()?;
            neighbours.members |= bit;
            neighbours.value_offset = ptr::from_ref(&*guard).addr() - ptr::from_ref(lock).addr();
            kept.push(Kept::new(guard));
        }
        let value = ptr::from_ref(lock).wrapping_byte_add(neighbours.value_offset).cast();
        // SAFETY: the value lives as long as its lock, and the caller stops using it when the guard goes.
        Ok(unsafe { &*value })
    }

    /// Ends the taking of locks.
    pub fn seal(mut self) -> Self {
        self.sealed = std::mem::take(&mut self.taken.get_mut().locks);
        self
    }

    /// The value behind `lock`, if this has been sealed with it.
    pub fn held<'a, L: Lock>(&'a self, lock: &'a L) -> Option<&'a L::Value> {
        let value = self.sealed.value(lock)?;
        // SAFETY: a lock of this type at this address is held until `self` is dropped, and its guard borrows it, so it
        // is the same lock. By `Lock`'s contract the value has not moved or changed, and an `Element` is `Sync`.
        Some(unsafe { &*value })
    }

    pub fn keep(&self, temporary: Arc<dyn Send + Sync + 'v>) {
        self.taken.lock().kept.push(Kept::new(temporary));
    }
}
