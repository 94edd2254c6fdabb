//! Placeholder values for read-back to overwrite.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::limits::{TOO_MANY_BOXES, allowance};
use crate::image::Element;
use crate::image::tuning::Recycler;
use crate::image::tuning::pages;
use crate::layout::{Kind, Pointer, Type};
use crate::workers::WorkerPool;

/// How many boxes deep a type's smallest value may be.
const DEEPEST: u32 = 128;
/// Bytes of a large array of placeholders that one task writes. Threads help because the cost is mostly page
/// faults.
const THREAD_BYTES: usize = 2 << 20;
const SMALL_ARC_BYTES: usize = THREAD_BYTES / 64;

pub const IMPOSSIBLE: &str =
    "the host has no such element, and one that holds raw pointers cannot be created";

/// For each type, an `Arc` and the memory that it takes.
pub type PlaceholderArcs = Vec<(TypeId, Box<dyn Send>, usize)>;

/// Makes placeholders, and counts the memory that their boxes take.
///
/// Code outside this crate must never get hold of one, for `shared_arc` trusts its callers. So it has
/// no `Default`, which could be called without naming the type.
pub struct Placeholders {
    /// The device size of the boxes made so far, less those of variants that were replaced.
    pub(super) boxed_bytes: isize,
    /// Caches `cost`, by the address of the `Type`, the depth and `is_in_shared`.
    costs: FxHashMap<(usize, u32, bool), Option<usize>>,
    /// Set while an `Arc`'s placeholder is being made. `Arc`s inside it then have a cost, so that a recursive
    /// type picks a variant that ends the recursion.
    is_in_shared: bool,
    /// One placeholder `Arc` of each type, which all its holders share.
    pub(super) arcs: PlaceholderArcs,
    pub(super) recycler: Recycler,
}

impl Placeholders {
    pub(crate) fn new() -> Self {
        let (costs, arcs, recycler) = Default::default();
        Self { boxed_bytes: 0, costs, is_in_shared: false, arcs, recycler }
    }

    #[inline(always)]
    pub fn can_create(&mut self, ty: &'static Type) -> bool {
        match ty.kind {
            _ if ty.can_be_empty => true,
            Kind::Pointer(Pointer::One { .. }, target) if target().can_be_empty => true,
            _ => self.cost(ty, DEEPEST).is_some(),
        }
    }

    /// The variant with the smallest placeholder. In a recursive enum it leads to the recursion's end.
    #[inline(always)]
    pub fn variant(&mut self, ty: &'static Type) -> usize {
        let variants = ty.variants();
        variants.iter().position(|variant| variant.body.ty.can_be_empty).unwrap_or_else(|| {
            let costs = (0..variants.len())
                .filter_map(|index| Some((self.cost(variants[index].body.ty, DEEPEST)?, index)));
            costs.min().expect("callers ask whether it can be created").1
        })
    }

    /// The bytes that the smallest value of `ty` owns, or `None` if it has no value with boxes at most
    /// `depth` deep. No value of the type takes less of an image, so a valid image is never charged too much.
    fn cost(&mut self, ty: &'static Type, depth: u32) -> Option<usize> {
        if ty.can_be_empty {
            return Some(0);
        }
        let key = (std::ptr::from_ref(ty).addr(), depth, self.is_in_shared);
        if let Some(&known) = self.costs.get(&key) {
            return known;
        }
        let cost = match ty.kind {
            Kind::Pointer(Pointer::One { shared: true, .. }, _) if !self.is_in_shared => {
                self.in_shared(|placeholders| placeholders.cost(ty, DEEPEST)).map(|_| 0)
            }
            Kind::Pointer(Pointer::One { shared, .. }, target) if depth > 0 => self
                .cost(target(), depth - 1)
                .map(|cost| cost.saturating_add(if shared { 1 } else { target().size.max(1) })),
            Kind::Array(element, len) => self.cost(element, depth).map(|cost| cost.saturating_mul(len)),
            Kind::Struct(_, members) => members
                .iter()
                .try_fold(0usize, |sum, member| Some(sum.saturating_add(self.cost(member.ty, depth)?))),
            Kind::Enum { variants, .. } => {
                variants.iter().filter_map(|variant| self.cost(variant.body.ty, depth)).min()
            }
            _ => None,
        };
        self.costs.insert(key, cost);
        cost
    }

    fn in_shared<R>(&mut self, work: impl FnOnce(&mut Self) -> R) -> R {
        let (before, result) = (std::mem::replace(&mut self.is_in_shared, true), work(self));
        self.is_in_shared = before;
        result
    }

    /// Charges for a boxed placeholder, which can be far larger than the 8-byte pointer that asked for it.
    #[inline(always)]
    pub fn charge(&mut self, target: &Type) {
        self.boxed_bytes += target.size as isize;
    }

    /// Refunds the least that a value of `ty` can have been charged, when it is dropped.
    #[inline(always)]
    pub fn refund(&mut self, ty: &'static Type) {
        if !ty.can_be_empty {
            self.boxed_bytes = self.boxed_bytes.saturating_sub_unsigned(self.cost(ty, DEEPEST).unwrap_or(0));
        }
    }

    /// Runs `make` without charging, for placeholders that the device's data has not asked for.
    pub(crate) fn uncharged<R>(&mut self, make: impl FnOnce(&mut Self) -> R) -> R {
        let (before, made) = (self.boxed_bytes, make(self));
        self.boxed_bytes = before;
        made
    }

    /// Initialises `place`.
    #[inline(always)]
    pub fn write<T: Element>(&mut self, place: &mut [MaybeUninit<T>]) {
        if const { T::MARSHAL_ZERO_IS_VALID } {
            // SAFETY: this writes exactly the memory of `place`.
            unsafe { place.as_mut_ptr().write_bytes(0, place.len()) };
        } else {
            for item in place {
                T::marshal_placeholder(item, self);
            }
        }
    }

    /// A placeholder by value, for the fields of an enum or option, which cannot be made in place.
    #[inline(always)]
    pub fn value<T: Element>(&mut self) -> T {
        let mut place = MaybeUninit::uninit();
        T::marshal_placeholder(&mut place, self);
        // SAFETY: by `Element`'s contract, `marshal_placeholder` has initialised the place.
        unsafe { place.assume_init() }
    }

    #[inline]
    pub fn boxed<T: Element>(&mut self) -> Box<T> {
        self.charge(T::MARSHAL_TYPE);
        let mut boxed = Box::new_uninit();
        self.write(std::slice::from_mut(&mut *boxed));
        // SAFETY: `write` has initialised it.
        unsafe { boxed.assume_init() }
    }

    /// A placeholder `Arc` that nothing else holds.
    pub fn unique_arc<T: Element>(&mut self) -> Arc<T> {
        let mut arc = Arc::new_uninit();
        self.write(std::slice::from_mut(Arc::get_mut(&mut arc).expect("it is new")));
        // SAFETY: `write` has initialised it.
        unsafe { arc.assume_init() }
    }

    /// A clone of the one placeholder `Arc<T>`. Most holders end up sharing another's target, so allocating
    /// one for each would be wasted.
    pub(crate) fn shared_arc<T: Element>(&mut self) -> Arc<T> {
        let ty = typeid::of::<T>();
        let index = self.arcs.iter().position(|(known, ..)| *known == ty).unwrap_or_else(|| {
            let (arc, bytes) = self.uncharged(|this| {
                let (before, arc) = (this.boxed_bytes, this.in_shared(Self::unique_arc::<T>));
                (Box::new(arc), size_of::<T>() + this.boxed_bytes.abs_diff(before))
            });
            // SAFETY: placeholders are made only for `ReadInto` types, whose `Arc`s are `'static` (see shape.rs).
            self.arcs.push((
                ty,
                unsafe { std::mem::transmute::<Box<dyn Send + '_>, Box<dyn Send>>(arc) },
                bytes,
            ));
            self.arcs.len() - 1
        });
        // SAFETY: what is kept under the id of `T` is an `Arc<T>`.
        unsafe { &*std::ptr::from_ref(&*self.arcs[index].1).cast::<Arc<T>>() }.clone()
    }

    /// Appends placeholders until `items` has `len`, for an image of `image_bytes`.
    #[inline]
    pub fn grow<T: Element>(
        &mut self,
        items: &mut Vec<T>,
        len: usize,
        image_bytes: usize,
        workers: &WorkerPool,
    ) -> Result<(), String> {
        let is_large = len.saturating_mul(size_of::<T>()) >= pages::LARGE_BYTES;
        if const { T::MARSHAL_ZERO_IS_VALID } && is_large && items.is_empty() && items.capacity() < len {
            *items = pages::zeroed(len).ok_or_else(|| no_memory(len))?;
            return Ok(());
        }
        self.recycler.reserve(items, len).map_err(|_| no_memory(len))?;
        if const { !T::MARSHAL_TYPE.can_be_empty } {
            let is_free = is_large && self.cost(T::MARSHAL_TYPE, DEEPEST) == Some(0);
            self.push_each(items, if is_free { items.len() + 1 } else { len }, image_bytes)?;
            // Threads write the rest if it owns only `Arc`s that are so small that each can have its own.
            if !is_free || self.arcs.iter().any(|(.., bytes)| *bytes > SMALL_ARC_BYTES) {
                return self.push_each(items, len, image_bytes);
            }
        }
        let extra = len - items.len();
        let spare = &mut items.spare_capacity_mut()[..extra];
        if size_of_val(spare) < 2 * THREAD_BYTES {
            self.write(spare);
        } else {
            pages::ask_for_huge_pages(spare);
            let (len, start) = (spare.len(), spare.as_mut_ptr().expose_provenance());
            in_parallel(len, size_of::<T>(), workers, &|rows| {
                let first =
                    std::ptr::with_exposed_provenance_mut::<MaybeUninit<T>>(start).wrapping_add(rows.start);
                // SAFETY: the ranges are disjoint parts of `spare`, which is borrowed until all are written.
                Placeholders::new().write(unsafe { std::slice::from_raw_parts_mut(first, rows.len()) });
            });
        }
        // SAFETY: the `extra` elements after the old length have just been initialised.
        unsafe { items.set_len(len) };
        Ok(())
    }

    /// As `grow`, for elements that own boxes. Those can be far larger than the validated array of pointers,
    /// so the limit is checked for each element.
    fn push_each<T: Element>(
        &mut self,
        items: &mut Vec<T>,
        len: usize,
        image_bytes: usize,
    ) -> Result<(), String> {
        if !self.can_create(T::MARSHAL_TYPE) {
            return Err(IMPOSSIBLE.to_owned());
        }
        while items.len() < len {
            if usize::try_from(self.boxed_bytes).is_ok_and(|bytes| bytes > allowance(image_bytes)) {
                return Err(TOO_MANY_BOXES.to_owned());
            }
            self.write(&mut items.spare_capacity_mut()[..1]);
            // SAFETY: the element after the old length has just been initialised.
            unsafe { items.set_len(items.len() + 1) };
        }
        Ok(())
    }
}

#[cold]
fn no_memory(len: usize) -> String {
    format!("the host has no memory for {len} elements")
}

/// Has `write` called for ranges that together are `0..len`. It is not generic, so that no type gets a copy of the pool's code.
fn in_parallel(len: usize, size: usize, workers: &WorkerPool, write: &(dyn Fn(Range<usize>) + Sync)) {
    let step = THREAD_BYTES.div_ceil(size);
    workers.each((0..len).step_by(step).collect(), |start| write(start..len.min(start + step)));
}

/// The place of a struct's field, to pass to the field's `marshal_placeholder`.
///
/// # Safety
///
/// `field` points into a place that the caller has borrowed for `'p`, and nothing else leads to it.
#[inline(always)]
pub unsafe fn part<'p, T>(field: *mut T) -> &'p mut MaybeUninit<T> {
    // SAFETY: the caller vouches for the memory, which need not be initialised.
    unsafe { &mut *field.cast() }
}

/// Runs `work`, which moves a `T` by value. If `T` is large, `work` is not inlined, so that not every frame
/// of a recursion reserves room for it.
#[inline(always)]
pub fn moving<T, R>(work: impl FnOnce() -> R) -> R {
    #[inline(never)]
    fn apart<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    if const { size_of::<T>() <= Type::LARGE_MOVE } { work() } else { apart(work) }
}
