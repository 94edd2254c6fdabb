//! What must wait until all bytes have arrived: handing an `Arc` to its further holders and its `Weak`s, and
//! turning parts into the map or adapted type that they stand for.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::holders::{ErasedArc, FirstHolder, FurtherHolder, SharedTarget, hand_all_over};
use super::limits::ReadLimits;
use super::order::{Edge, Scope, inner_first};
use super::weak::{Leftovers, WeakHolder, WeakTargets};
use super::{Placeholders, Reader};
use crate::error::{BoxedResult, Error, FieldPath, Result};
use crate::image::{Element, Source};
use crate::sharded::Sharded;
use crate::workers::WorkerPool;

/// How many targets a reader remembers, so that threads do not queue for the first holders of a popular few.
const REMEMBERED_TARGETS: usize = 256;
/// The most scope numbers that a reader takes at a time.
const MOST_SCOPES: usize = 1024;

/// A target's address, length and type.
type TargetKey = (usize, (usize, TypeId));

#[derive(Default)]
pub struct Deferred<'v> {
    last_scope: AtomicUsize,
    first_holders: Sharded<(usize, TypeId), FirstHolder<'v>>,
    pub(super) weak_targets: WeakTargets<'v>,
    /// What each reader has left.
    work: Mutex<Vec<Work<'v>>>,
    /// Dropped after `finish`.
    pub(super) leftovers: Mutex<Leftovers<'v>>,
}

#[derive(Default)]
pub(super) struct Work<'v> {
    pub(super) further_holders: Vec<FurtherHolder<'v>>,
    edges: Vec<Edge>,
    conversions: Vec<(Scope, Unconverted<'v>)>,
    pub(super) weaks: Vec<WeakHolder<'v>>,
}

type Unconverted<'v> = (FieldPath, Box<dyn Conversion + 'v>);

/// One reader's part of `Deferred`, which it fills without a lock and hands in when it is dropped.
pub(super) struct Agenda<'v, 'w> {
    deferred: &'w Deferred<'v>,
    pub(super) work: Work<'v>,
    first_holders: FxHashMap<TargetKey, FirstHolder<'v>>,
    /// The scope numbers that it has taken and not yet used, and how many it has used.
    scopes: Range<Scope>,
    used_scopes: usize,
}

impl<'v, 'w> Agenda<'v, 'w> {
    pub(super) fn new(deferred: &'w Deferred<'v>) -> Self {
        let (work, first_holders, scopes, used_scopes) = Default::default();
        Self { deferred, work, first_holders, scopes, used_scopes }
    }

    /// A number that is higher than `outer`.
    #[inline]
    fn new_scope(&mut self, outer: Scope) -> Scope {
        if self.scopes.is_empty() || self.scopes.start <= outer {
            let count = self.used_scopes.clamp(1, MOST_SCOPES);
            let first = self.deferred.last_scope.fetch_add(count, Ordering::Relaxed) + 1;
            (self.scopes, self.used_scopes) = (first..first + count, 0);
        }
        // Twice what was used is taken next, so that the numbers never have more gaps than scopes.
        (self.used_scopes, self.scopes.start) = (self.used_scopes + 2, self.scopes.start + 1);
        self.scopes.start - 1
    }

    /// The first holder of `target`, and whether that is `arc`.
    pub(super) fn first_holder(
        &mut self,
        target: TargetKey,
        arc: ErasedArc<'v>,
        outer: Scope,
    ) -> (FirstHolder<'v>, bool) {
        if let Some(&known) = self.first_holders.get(&target) {
            return (known, false);
        }
        let (first, is_new) = self.deferred.first_holders.entry(target, |entry| match entry {
            Entry::Vacant(new) => (*new.insert(FirstHolder { scope: self.new_scope(outer), arc }), true),
            Entry::Occupied(known) => (*known.get(), false),
        });
        if !is_new && self.first_holders.len() < REMEMBERED_TARGETS {
            self.first_holders.insert(target, first);
        }
        (first, is_new)
    }
}

impl Drop for Agenda<'_, '_> {
    fn drop(&mut self) {
        let Work { further_holders, edges, conversions, weaks } = &self.work;
        if further_holders.len() + edges.len() + conversions.len() + weaks.len() > 0 {
            self.deferred.work.lock().push(std::mem::take(&mut self.work));
        }
    }
}

/// What a conversion may use of its read.
#[derive(Clone, Copy)]
pub struct Resources<'a> {
    pub workers: &'a WorkerPool,
    pub limits: &'a ReadLimits,
}

trait Conversion: Send {
    /// `complete` is false if the read has failed, and the parts are only partly overwritten.
    ///
    /// # Safety
    ///
    /// Nothing will use a reference into the parts again.
    unsafe fn finish(self: Box<Self>, complete: bool, resources: Resources) -> Result<(), String>;
}

/// Boxed parts that pending reads point into. Only `finish` frees them, so a panic leaks them.
struct Parts<P, F>(NonNull<P>, F);

// SAFETY: the pointer owns its `P` as a `Box` would, and both `P` and `F` are `Send`.
unsafe impl<P: Send, F: Send> Send for Parts<P, F> {}

impl<P, F: FnOnce(P, bool, Resources) -> Result<(), String>> Parts<P, F> {
    /// # Safety
    ///
    /// As [`Conversion::finish`].
    unsafe fn convert(self, complete: bool, resources: Resources) -> Result<(), String> {
        // SAFETY: the pointer is a leaked box's, and the caller vouches that it is the only one in use.
        self.1(*unsafe { Box::from_raw(self.0.as_ptr()) }, complete, resources)
    }
}

impl<P: Send, F: FnOnce(P, bool, Resources) -> Result<(), String> + Send> Conversion for Parts<P, F> {
    unsafe fn finish(self: Box<Self>, complete: bool, resources: Resources) -> Result<(), String> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.convert(complete, resources) }
    }
}

impl<'v> Reader<'v, '_> {
    /// Reads the `Arc` of `len` elements in `source`. The first holder of a target is filled, and the others get clones
    /// of it at the end.
    pub fn share<V: SharedTarget + ?Sized>(
        &mut self,
        source: &Source,
        len: usize,
        holder: &'v mut Arc<V>,
    ) -> BoxedResult
    where
        Arc<V>: Element,
    {
        // The holder must stay where it is, so no conversion around it may finish early.
        self.unfinished += 1;
        if self.scope == 0 && self.context.options.sorts_holders {
            self.wait([source.word(0), len], holder);
            return Ok(());
        }
        let (holder, outer) = (ErasedArc::new(holder), self.scope);
        let (first, is_first) =
            self.agenda.first_holder((source.word(0), (len, typeid::of::<V>())), holder, outer);
        let inner = first.scope;
        if outer != 0 {
            let holder = (inner <= outer).then(|| self.path_to(source));
            self.agenda.work.edges.push(Edge { outer, inner, holder });
        }
        if !is_first {
            // SAFETY: `V` is part of the key under which `first` was found.
            self.agenda.work.further_holders.push(unsafe { FurtherHolder::new::<V>(first, holder) });
            return Ok(());
        }
        // SAFETY: this is the `&'v mut` that was passed in. Its copy in `first_holders` is not used
        // before `Deferred::finish`.
        self.within(inner, |reader| V::fill(unsafe { holder.restore() }, source, reader))
    }

    /// Reads `source` into a pointer-free `value` that need not outlive the reader.
    #[inline(always)]
    pub(super) fn unpack_now<T: Element + 'v>(&mut self, value: &mut T, source: &Source) -> BoxedResult {
        assert!(T::MARSHAL_TYPE.flat);
        // SAFETY: by `Element`'s contract a flat type leaves no borrow with the reader, so this one ends with
        // the call.
        T::marshal_unpack(unsafe { NonNull::from_mut(value).as_mut() }, source, self)
    }

    /// Reads `source` into `parts`, and calls `finish` with them once they are complete, or with
    /// `false` if the read fails.
    #[inline]
    pub fn convert<P: Element + 'v>(
        &mut self,
        source: &Source,
        mut parts: P,
        finish: impl FnOnce(P, bool, Resources) -> Result<(), String> + Send + 'v,
    ) -> BoxedResult {
        if const { P::MARSHAL_TYPE.flat } {
            // No deferred work can name this scope. It only has the parts read whole.
            let outcome = self.within(Scope::MAX, |reader| reader.unpack_now(&mut parts, source));
            let finished = finish(parts, outcome.is_ok(), self.context.resources());
            return outcome.and_then(|()| finished.map_err(|reason| self.refuse(source, reason)));
        }
        let (outer, inner, unfinished) = (self.scope, self.agenda.new_scope(self.scope), self.unfinished);
        let mut pointer = NonNull::from_mut(Box::leak(Box::new(parts)));
        // SAFETY: the parts live until `Conversion::finish`, which runs only after every read into them has
        // ended.
        let outcome =
            self.within(inner, |reader| P::marshal_unpack(unsafe { pointer.as_mut() }, source, reader));
        let conversion = Parts(pointer, finish);
        if outcome.is_ok() && self.unfinished == unfinished {
            // SAFETY: `unfinished` is unchanged, so the reader has kept no reference into the parts.
            return unsafe { conversion.convert(true, self.context.resources()) }
                .map_err(|reason| self.refuse(source, reason));
        }
        let path = self.path_to(source);
        self.agenda.work.edges.extend((outer != 0).then_some(Edge { outer, inner, holder: None }));
        self.agenda.work.conversions.push((inner, (path, Box::new(conversion))));
        outcome
    }
}

impl Deferred<'_> {
    /// Ends the read. `outcome` is that of its waves.
    ///
    /// # Safety
    ///
    /// If `outcome` is a success, every pending read has been completed. Otherwise none will be.
    pub unsafe fn finish(&mut self, mut outcome: Result<()>, resources: Resources) -> Result<()> {
        let mut work = std::mem::take(self.work.get_mut());
        if work.is_empty() {
            return outcome;
        }
        // First, since a conversion moves the `Weak`s that are in its parts. After a failure they stay as they were.
        let weaks = work.iter_mut().map(|work| std::mem::take(&mut work.weaks));
        std::mem::take(&mut self.weak_targets)
            .assign(weaks.filter(|_| outcome.is_ok()).collect(), resources.workers);
        let edges = Vec::from_iter(work.iter_mut().flat_map(|work| work.edges.drain(..)));
        let (count, mut order) = (*self.last_scope.get_mut() + 1, Vec::new());
        outcome = outcome.and_then(|()| inner_first(count, edges).map(|found| order = found));
        if work.iter().all(|work| work.conversions.is_empty()) {
            outcome?;
            // SAFETY: with no conversions no holder moves, and no code of the user's can reach a new target. Each
            // further holder is in one list, once, and is not a first holder.
            resources.workers.each(work, |work| unsafe { hand_all_over(&work.further_holders) });
            return Ok(());
        }

        if outcome.is_err() {
            order = (0..count).rev().collect();
        }
        let mut conversions =
            FxHashMap::from_iter(work.iter_mut().flat_map(|work| work.conversions.drain(..)));
        let mut further_holders = Vec::from_iter(work.into_iter().flat_map(|work| work.further_holders));
        further_holders.sort_unstable_by_key(|holder| holder.first.scope);
        let mut placeholders = Placeholders::new();
        for scope in order {
            if let Some((path, conversion)) = conversions.remove(&scope) {
                // SAFETY: the reads are over, and all that writes into these parts has come first.
                let finished = unsafe { conversion.finish(outcome.is_ok(), resources) };
                outcome = outcome.and_then(|()| finished.map_err(|reason| Error::data(&path, reason)));
            } else if outcome.is_ok() {
                let end = further_holders.partition_point(|holder| holder.first.scope <= scope);
                let start = further_holders[..end].partition_point(|holder| holder.first.scope < scope);
                for holder in &further_holders[start..end] {
                    // SAFETY: `order` puts all writes into the target before this, and the conversions that contain
                    // either holder after it.
                    unsafe { holder.hand_over(&mut placeholders) };
                }
            }
        }
        outcome
    }
}
