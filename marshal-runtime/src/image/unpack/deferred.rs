//! What must wait until all bytes have arrived: handing an `Arc` to its further holders and its `Weak`s, and
//! turning parts into the map or adapted type that they stand for.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::collections::hash_map::Entry;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::order::{Edge, Scope, inner_first};
use super::weak::{Leftovers, Weaks};
use super::{Placeholders, Reader, dismantle};
use crate::error::{BoxedResult, Error, FieldPath, Result};
use crate::image::{Element, Source};

#[derive(Default)]
pub struct Deferred<'v> {
    last_scope: AtomicUsize,
    pub(super) weaks: Mutex<Weaks<'v>>,
    state: Mutex<State<'v>>,
    /// Dropped when `finish` returns.
    pub(super) leftovers: Mutex<Leftovers<'v>>,
}

#[derive(Default)]
struct State<'v> {
    /// The first holder of each target, by its address, length and type.
    first_holders: FxHashMap<(usize, usize, TypeId), (Scope, ErasedArc<'v>)>,
    /// A target's scope, its first holder, a further holder, and the function that clones the one into the other.
    further_holders: Vec<(Scope, ErasedArc<'v>, ErasedArc<'v>, HandOver)>,
    edges: Vec<Edge>,
    conversions: FxHashMap<Scope, (FieldPath, Box<dyn Conversion + 'v>)>,
}

/// A `&'v mut Arc<_>`, with its type erased.
#[derive(Clone, Copy)]
struct ErasedArc<'v>(NonNull<()>, PhantomData<&'v mut ()>);

// SAFETY: it stands for a `&mut Arc<V>` where `Arc<V>` is an `Element`, and so is `Send`.
unsafe impl Send for ErasedArc<'_> {}

type HandOver = unsafe fn(ErasedArc, ErasedArc, &mut Placeholders);

/// # Safety
///
/// `first` and `further` point to distinct `Arc<V>`s that nothing else is using.
unsafe fn hand_over<V: ?Sized>(first: ErasedArc, further: ErasedArc, placeholders: &mut Placeholders)
where
    Arc<V>: Element,
{
    // SAFETY: the caller guarantees the type of both, and exclusive access.
    let (first, further) =
        unsafe { (first.0.cast::<Arc<V>>().as_ref(), further.0.cast::<Arc<V>>().as_mut()) };
    dismantle(&mut [std::mem::replace(further, first.clone())], placeholders);
}

trait Conversion: Send {
    /// `complete` is false if the read has failed, and the parts are only partly overwritten.
    ///
    /// # Safety
    ///
    /// Nothing will use a reference into the parts again.
    unsafe fn finish(self: Box<Self>, complete: bool) -> Result<(), String>;
}

/// Boxed parts that pending reads point into. Only `finish` frees them, so a panic leaks them.
struct Parts<P, F>(NonNull<P>, F);

// SAFETY: the pointer owns its `P` as a `Box` would, and both `P` and `F` are `Send`.
unsafe impl<P: Send, F: Send> Send for Parts<P, F> {}

impl<P: Send, F: FnOnce(P, bool) -> Result<(), String> + Send> Conversion for Parts<P, F> {
    unsafe fn finish(self: Box<Self>, complete: bool) -> Result<(), String> {
        // SAFETY: the pointer is a leaked box's, and the caller vouches that it is the only one in use.
        self.1(*unsafe { Box::from_raw(self.0.as_ptr()) }, complete)
    }
}

impl<'v> Reader<'v, '_> {
    /// Reads the `Arc` of `len` elements in `source`. The first holder of a target is given to
    /// `fill`, and the others get clones of it at the end.
    pub fn share<V: ?Sized>(
        &mut self,
        source: &Source,
        len: usize,
        holder: &'v mut Arc<V>,
        fill: impl FnOnce(&'v mut Arc<V>, &mut Self) -> BoxedResult,
    ) -> BoxedResult
    where
        Arc<V>: Element,
    {
        let (deferred, outer) = (&self.context.deferred, self.scope);
        let holder = ErasedArc(NonNull::from_mut(holder).cast(), PhantomData);
        // The holder must stay where it is, so no conversion around it may finish early.
        self.unfinished += 1;
        let mut state = deferred.state.lock();
        match state.first_holders.entry((source.word(0), len, typeid::of::<V>())) {
            Entry::Occupied(known) => {
                let (inner, first) = *known.get();
                state.further_holders.push((inner, first, holder, hand_over::<V>));
                if outer != 0 {
                    state.edges.push(Edge {
                        outer,
                        inner,
                        holder: (inner <= outer).then(|| self.path_to(source)),
                    });
                }
                Ok(())
            }
            Entry::Vacant(new) => {
                let inner = deferred.new_scope();
                new.insert((inner, holder));
                state.edges.extend((outer != 0).then_some(Edge { outer, inner, holder: None }));
                drop(state);
                // SAFETY: this is the `&'v mut` that was passed in. Its copy in `first_holders` is not used
                // before `Deferred::finish`.
                self.within(inner, |reader| fill(unsafe { holder.0.cast().as_mut() }, reader))
            }
        }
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
        finish: impl FnOnce(P, bool) -> Result<(), String> + Send + 'v,
    ) -> BoxedResult {
        if P::MARSHAL_TYPE.flat {
            // No deferred work can name this scope. It only has the parts read whole.
            let outcome = self.within(Scope::MAX, |reader| reader.unpack_now(&mut parts, source));
            let finished = finish(parts, outcome.is_ok());
            return outcome.and_then(|()| finished.map_err(|reason| self.refuse(source, reason)));
        }
        let (outer, inner, unfinished) = (self.scope, self.context.deferred.new_scope(), self.unfinished);
        let mut pointer = NonNull::from_mut(Box::leak(Box::new(parts)));
        // SAFETY: the parts live until `Conversion::finish`, which runs only after every read into them has
        // ended.
        let outcome =
            self.within(inner, |reader| P::marshal_unpack(unsafe { pointer.as_mut() }, source, reader));
        let conversion = Box::new(Parts(pointer, finish));
        if outcome.is_ok() && self.unfinished == unfinished {
            // SAFETY: `unfinished` is unchanged, so the reader has kept no reference into the parts.
            return unsafe { conversion.finish(true) }.map_err(|reason| self.refuse(source, reason));
        }
        let mut state = self.context.deferred.state.lock();
        state.edges.extend((outer != 0).then_some(Edge { outer, inner, holder: None }));
        state.conversions.insert(inner, (self.path_to(source), conversion));
        outcome
    }
}

impl Deferred<'_> {
    fn new_scope(&self) -> Scope {
        self.last_scope.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Ends the read. `outcome` is that of its waves.
    ///
    /// # Safety
    ///
    /// If `outcome` is a success, every pending read has been completed. Otherwise none will be.
    pub unsafe fn finish(self, mut outcome: Result<()>) -> Result<()> {
        // First, since a conversion moves the `Weak`s that are in its parts.
        self.weaks.into_inner().finish(outcome.is_ok());
        let State { mut further_holders, edges, mut conversions, .. } = self.state.into_inner();
        if further_holders.is_empty() && conversions.is_empty() {
            return outcome;
        }
        let count = self.last_scope.into_inner() + 1;
        let mut order = Vec::new();
        outcome = outcome.and_then(|()| inner_first(count, edges).map(|found| order = found));
        if outcome.is_err() {
            order = (0..count).rev().collect();
        }
        further_holders.sort_unstable_by_key(|(target, ..)| *target);
        let mut placeholders = Placeholders::new();
        for scope in order {
            if let Some((path, conversion)) = conversions.remove(&scope) {
                // SAFETY: the reads are over, and all that writes into these parts has come first.
                let finished = unsafe { conversion.finish(outcome.is_ok()) };
                outcome = outcome.and_then(|()| finished.map_err(|reason| Error::data(&path, reason)));
            } else if outcome.is_ok() {
                let holders =
                    &further_holders[further_holders.partition_point(|(target, ..)| *target < scope)..];
                for &(_, first, further, hand_over) in
                    holders.iter().take_while(|(target, ..)| *target == scope)
                {
                    // SAFETY: both holders are `Arc`s of one type, which is part of the key in
                    // `first_holders`. `order` puts all writes into the target before this, and the
                    // conversions that contain either holder after it.
                    unsafe { hand_over(first, further, &mut placeholders) };
                }
            }
        }
        outcome
    }
}
