//! Points each `Weak` at the `Arc` that the read has made for its target.
//!
//! A `Weak` gets its target while holders inside that may still have to be written. That is sound only because no
//! code of the user's can see the `Weak` before the read ends: see `Reach::exposes_weak`.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::ptr;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::{Placeholders, Reader, dismantle};
use crate::error::BoxedResult;
use crate::image::{Element, Source};
use crate::sharded::Sharded;
use crate::workers::WorkerPool;

/// A target's device address and type.
type Key = (usize, TypeId);

type Boxed<'v> = Box<dyn Send + 'v>;

/// Overwrites a `Weak<T>` with a clone of the one that it is given, or with a dangling one.
type Assign<'v> = Box<dyn FnOnce(Option<&(dyn Send + 'v)>) + Send + 'v>;

pub struct WeakHolder<'v>(Key, Assign<'v>);

/// A `Weak<T>` to each target, where the key has the id of `T`.
#[derive(Default)]
pub struct WeakTargets<'v>(Sharded<TypeId, Boxed<'v>>);

impl<'v> WeakTargets<'v> {
    /// It takes `self`, so that an adapter's `restore` finds no `Weak` of the read's own.
    pub(super) fn assign(self, holders: Vec<Vec<WeakHolder<'v>>>, workers: &WorkerPool) {
        workers.each(holders, |holders| {
            for WeakHolder(key, assign) in holders {
                self.0.get(key, |weak| assign(weak.map(|weak| &**weak)));
            }
        });
    }
}

/// Values that a read has no place for. Their `Drop` could follow a `Weak`, so if there are any, they wait for its end.
#[derive(Clone, Default)]
pub struct Leftovers<'v>(Option<Arc<Mutex<Vec<Boxed<'v>>>>>);

struct Leftover<T: Element>([T; 1]);

impl<T: Element> Drop for Leftover<T> {
    fn drop(&mut self) {
        dismantle(&mut self.0, &mut Placeholders::new());
    }
}

impl<'v> Leftovers<'v> {
    pub fn discard(&self, value: impl Element + 'v) {
        let leftover = Leftover([value]);
        if let Some(kept) = &self.0 {
            kept.lock().push(Box::new(leftover));
        }
    }
}

impl<'v> Reader<'v, '_> {
    pub fn leftovers(&self) -> Leftovers<'v> {
        let shared = || self.context.deferred.leftovers.lock().0.get_or_insert_default().clone();
        Leftovers(self.context.options.has_weak.then(shared))
    }

    /// The target of `arc`, which must be unique, to be filled from the pointer in `source`.
    pub fn target_of<T: Element>(&mut self, source: &Source, arc: &'v mut Arc<T>) -> &'v mut T {
        assert!(Arc::get_mut(arc).is_some(), "nothing else can reach it");
        if self.context.options.has_weak {
            let key = (source.word(0), typeid::of::<T>());
            let weak = Box::new(Arc::downgrade(arc));
            self.context.deferred.weak_targets.0.entry(key, |entry| _ = entry.insert_entry(weak));
        }
        // SAFETY: the `Arc` is unique and borrowed for `'v`. Its one `Weak` is only cloned during that time, which
        // touches the counts alone.
        unsafe { &mut *Arc::as_ptr(arc).cast_mut() }
    }

    /// Has `weak` lead to the target of the pointer in `source`, if the read finds an `Arc` for that.
    pub fn follow_weak<T: Element>(&mut self, source: &Source, weak: &'v mut Weak<T>) -> BoxedResult {
        if source.word(0) == 0 {
            *weak = Weak::new();
            return Ok(());
        }
        self.check_pointer(source, T::MARSHAL_TYPE, 1)?;
        let assign = |target: Option<&(dyn Send + 'v)>| {
            // SAFETY: what is kept under the id of `T` is a `Weak<T>`, and a type that is read has no lifetime in a
            // `Weak` for the id to miss (see shape.rs).
            let target = target.map(|target| unsafe { &*ptr::from_ref(target).cast::<Weak<T>>() });
            *weak = target.cloned().unwrap_or_default();
        };
        // The holder must stay where it is, so no conversion around it may finish early.
        self.unfinished += 1;
        self.agenda.work.weaks.push(WeakHolder((source.word(0), typeid::of::<T>()), Box::new(assign)));
        Ok(())
    }
}
