//! Gets at an `Arc`'s target just before it is dropped. `Arc::get_mut` refuses while a `Weak` exists.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::ptr;
use std::sync::Arc;

thread_local! {
    /// The `&mut dyn FnMut(&mut V)` of the `release` that is dropping its `Arc`.
    static CALLBACK: Cell<*mut ()> = const { Cell::new(ptr::null_mut()) };
}

#[repr(transparent)]
struct Watched<V: ?Sized>(V);

impl<V: ?Sized> Drop for Watched<V> {
    fn drop(&mut self) {
        // SAFETY: only `release` drops a `Watched<V>`. It has just stored its callback for this `V`, and only
        // `Arc`'s own drop has run on this thread since.
        let callback = unsafe { &mut *CALLBACK.get().cast::<&mut dyn FnMut(&mut V)>() };
        callback(&mut self.0);
    }
}

/// Drops `arc`. If it is the last holder, `callback` first gets the target.
pub fn release<V: ?Sized>(arc: Arc<V>, mut callback: &mut dyn FnMut(&mut V)) {
    // SAFETY: `Watched<V>` is laid out as `V` is, so holders of either type free the same allocation.
    let watched = unsafe { Arc::from_raw(Arc::into_raw(arc) as *const Watched<V>) };
    CALLBACK.set((&raw mut callback).cast());
    drop(watched);
}
