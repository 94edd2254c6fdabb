//! The `Arc`s that lead to one target. A read fills the first, and the further ones get clones of it at the end.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use super::order::Scope;
use super::{Placeholders, Reader, release};
use crate::error::BoxedResult;
use crate::image::{Element, Source};

/// What an `Arc` holds.
pub trait SharedTarget {
    /// Reads the target of the pointer in `source` into `arc`, which is replaced unless it fits and is unique.
    fn fill<'v>(arc: &'v mut Arc<Self>, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult;

    /// Whether `overwrite` can take a target of `len` elements.
    fn fits(&self, len: usize) -> bool;

    fn overwrite<'v>(&'v mut self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult;

    /// As [`dismantle`](super::dismantle).
    fn dismantle(&mut self, placeholders: &mut Placeholders);
}

/// Puts `new` in `arc`. If that was the last holder of its target, the target is dropped without deep recursion.
pub fn replace<V: SharedTarget + ?Sized>(arc: &mut Arc<V>, new: Arc<V>, placeholders: &mut Placeholders) {
    release(std::mem::replace(arc, new), &mut |target| target.dismantle(placeholders));
}

/// A `&'v mut Arc<_>`, with its type erased.
#[derive(Clone, Copy)]
pub struct ErasedArc<'v>(NonNull<()>, PhantomData<&'v mut ()>);

// SAFETY: it stands for a `&mut Arc<V>` where `Arc<V>` is an `Element`, and so is `Send`.
unsafe impl Send for ErasedArc<'_> {}

impl<'v> ErasedArc<'v> {
    pub fn new<V: ?Sized>(arc: &'v mut Arc<V>) -> Self
    where
        Arc<V>: Element,
    {
        Self(NonNull::from_mut(arc).cast(), PhantomData)
    }

    /// # Safety
    ///
    /// It is an `Arc<V>`, and no copy of `self` is used while the result is.
    pub unsafe fn restore<V: ?Sized>(self) -> &'v mut Arc<V> {
        // SAFETY: the caller vouches for the type, and for exclusive access.
        unsafe { self.0.cast().as_mut() }
    }
}

#[derive(Clone, Copy)]
pub struct FirstHolder<'v> {
    /// That of the target.
    pub scope: Scope,
    pub arc: ErasedArc<'v>,
}

pub struct FurtherHolder<'v> {
    pub first: FirstHolder<'v>,
    arc: ErasedArc<'v>,
    hand_over: unsafe fn(&FurtherHolder, &mut Placeholders),
}

impl<'v> FurtherHolder<'v> {
    /// # Safety
    ///
    /// `first` and `arc` are distinct `Arc<V>`s.
    pub unsafe fn new<V: SharedTarget + ?Sized>(first: FirstHolder<'v>, arc: ErasedArc<'v>) -> Self
    where
        Arc<V>: Element,
    {
        Self { first, arc, hand_over: hand_over::<V> }
    }

    /// Makes it a clone of the first holder.
    ///
    /// # Safety
    ///
    /// Neither holder has moved, and nothing else is using this one or writing the first.
    pub unsafe fn hand_over(&self, placeholders: &mut Placeholders) {
        // SAFETY: `new` has chosen the function for their type, and the caller vouches for the rest.
        unsafe { (self.hand_over)(self, placeholders) }
    }
}

/// # Safety
///
/// As [`FurtherHolder::hand_over`], and the holders are `Arc<V>`s.
unsafe fn hand_over<V: SharedTarget + ?Sized>(holder: &FurtherHolder, placeholders: &mut Placeholders)
where
    Arc<V>: Element,
{
    // SAFETY: the caller guarantees the type of both, and that access.
    let (first, further) =
        unsafe { (holder.first.arc.0.cast::<Arc<V>>().as_ref(), holder.arc.0.cast::<Arc<V>>().as_mut()) };
    replace(further, first.clone(), placeholders);
}

/// # Safety
///
/// As [`FurtherHolder::hand_over`], for all of `holders` from the start.
pub unsafe fn hand_all_over(holders: &[FurtherHolder]) {
    let mut placeholders = Placeholders::new();
    for holder in holders {
        // SAFETY: the caller's promise is the same.
        unsafe { holder.hand_over(&mut placeholders) };
    }
}
