//! Reads the outermost `Arc`s of a value with many shared targets last, sorted by target.
//!
//! The holders of one target are then at hand together. So the target is looked up once, and if nothing else holds the
//! host's old one, that is overwritten in place. They keep no paths: after an error the value is read again.

#![allow(unsafe_code)]

use std::any::TypeId;
use std::sync::Arc;
use std::{mem, ptr};

use super::holders::{ErasedArc, FurtherHolder, SharedTarget};
use super::{ReadContext, Reader};
use crate::error::BoxedResult;
use crate::image::{Element, Source};
use crate::layout::Reach;

const SHARDS: usize = 64;
/// Targets in the same so many bytes of the image have the same shard, so that a thread reads them in order.
const NEIGHBOUR_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub struct WaitingHolder<'v> {
    /// The device's address and length.
    pointer: [usize; 2],
    arc: ErasedArc<'v>,
    /// The address of what it holds on the host.
    held: usize,
    level: usize,
    type_id: fn() -> TypeId,
    read: unsafe fn(&[Self], &mut Reader<'v, '_>) -> BoxedResult,
}

/// One reader's holders, in a list for each shard.
pub type Waiting<'v> = Vec<Vec<WaitingHolder<'v>>>;

/// All holders of some targets.
pub struct WaitingShard<'v>(Vec<Vec<WaitingHolder<'v>>>);

impl<'v> ReadContext<'v, '_> {
    /// The holders that finished readers have left. They are pending reads.
    pub fn take_waiting(&self) -> Vec<WaitingShard<'v>> {
        let mut readers = mem::take(&mut *self.waiting.lock());
        let shard =
            |number| WaitingShard(readers.iter_mut().map(|lists| mem::take(&mut lists[number])).collect());
        (0..SHARDS).map(shard).filter(|shard| shard.0.iter().any(|list| !list.is_empty())).collect()
    }
}

impl<'v> Reader<'v, '_> {
    #[inline]
    pub(super) fn wait<V: SharedTarget + ?Sized>(&mut self, pointer: [usize; 2], arc: &'v mut Arc<V>)
    where
        Arc<V>: Element,
    {
        let (held, level, type_id) = (Arc::as_ptr(arc).addr(), self.level(), typeid::of::<V>);
        self.waiting.resize_with(SHARDS, Vec::new);
        let holder =
            WaitingHolder { pointer, arc: ErasedArc::new(arc), held, level, type_id, read: read::<V> };
        self.waiting[pointer[0] / NEIGHBOUR_BYTES % SHARDS].push(holder);
    }

    pub fn complete_waiting(&mut self, shard: WaitingShard<'v>) -> BoxedResult {
        let mut order = Vec::from_iter(shard.0.iter().flatten().map(|holder| (holder.pointer[0], holder)));
        order.sort_unstable_by_key(|(address, _)| *address);
        let holders = Vec::from_iter(order.into_iter().map(|(_, holder)| *holder));
        let is_alike =
            |a: &WaitingHolder, b: &WaitingHolder| a.pointer == b.pointer && (a.type_id)() == (b.type_id)();
        for alike in holders.chunk_by(is_alike) {
            self.start_at(alike[0].level);
            // SAFETY: `wait` has chosen the function for their type, and each was given to it once.
            unsafe { (alike[0].read)(alike, self) }?;
            self.complete_postponed()?;
        }
        Ok(())
    }
}

/// # Safety
///
/// The `holders` are distinct `Arc<V>`s with the same pointer, which nothing else uses before `Deferred::finish`.
unsafe fn read<'v, V: SharedTarget + ?Sized + 'v>(
    holders: &[WaitingHolder<'v>],
    reader: &mut Reader<'v, '_>,
) -> BoxedResult
where
    Arc<V>: Element,
{
    let (WaitingHolder { pointer, arc, held, .. }, unfinished) = (holders[0], reader.unfinished);
    let source = &Source::new(bytemuck::cast_slice(&pointer));
    let (first, is_first) = reader.agenda.first_holder((pointer[0], (pointer[1], typeid::of::<V>())), arc, 0);
    let others = &holders[usize::from(is_first)..];
    if is_first {
        // SAFETY: the caller vouches for the holder, whose copy in `first` is not used before `fill` is done with it.
        let arc = unsafe { arc.restore::<V>() };
        // Skipped fields are `Default` in a target that was shared, and a `Weak` would have to be told of it.
        let can_stay = !others.is_empty()
            && others.iter().all(|other| other.held == held)
            && V::fits(arc, pointer[1])
            && !reader.context.options.has_weak
            && !Reach::of(Arc::<V>::MARSHAL_TYPE).has_skipped_fields;
        // SAFETY: `others` are clones of it, which are borrowed for `'v` and not used again.
        if can_stay && let Some(target) = unsafe { get_mut_among(arc, others.len()) } {
            // SAFETY: as above, and `arc` is borrowed as long.
            return reader
                .within(first.scope, |reader| V::overwrite(unsafe { &mut *target }, source, reader));
        }
        reader.within(first.scope, |reader| V::fill(arc, source, reader))?;
    }
    for other in others {
        // SAFETY: `V` is part of the key under which `first` was found.
        let further = unsafe { FurtherHolder::new::<V>(first, other.arc) };
        if is_first && reader.unfinished == unfinished {
            // SAFETY: `unfinished` is unchanged, so the reader has kept no reference to the first or into its target.
            unsafe { further.hand_over(&mut reader.placeholders) };
        } else {
            reader.agenda.work.further_holders.push(further);
        }
    }
    Ok(())
}

/// As `Arc::get_mut`, but so many `others` may hold the target too.
///
/// # Safety
///
/// There are that many further clones of `arc`, which nothing uses meanwhile.
unsafe fn get_mut_among<V: ?Sized>(arc: &mut Arc<V>, others: usize) -> Option<*mut V> {
    // SAFETY: this gives up the clones' counts, while `arc` keeps the target alive. They are restored below, and
    // nothing between can panic.
    (0..others).for_each(|_| drop(unsafe { ptr::read(arc) }));
    let is_unique = Arc::get_mut(arc).is_some();
    (0..others).for_each(|_| mem::forget(Arc::clone(arc)));
    is_unique.then(|| Arc::as_ptr(arc).cast_mut())
}
