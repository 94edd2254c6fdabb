//! Reads a place into a host value, in the way that suits what the image has become.

use std::sync::atomic::Ordering;

use super::place::Place;
use super::store::Store;
use crate::error::{Error, FieldPath, Overflow, Result};
use crate::image::Element;
use crate::image::tuning::arenas;
use crate::image::unpack::{Placeholders, Read, ReadOptions, Text, dismantle, placeholder, resize};
use crate::layout::{Checks, Reach, Region, Type};
use crate::stack;
use crate::transfer::{Download, Outcome, ReadKind, Strategy};
use crate::walk::Image;
use crate::walk::card::Destination;

/// With more pointers than this, the card leaves out what a read does not want sooner than the host can list the rest.
const MANY_POINTERS: usize = 8 << 10;

/// Whether the host's value is new, and so needs its `upload_only` fields too.
#[derive(Clone, Copy, PartialEq)]
pub enum HostValue {
    New,
    Existing,
}

/// Reads a region into the host's value, as [`Download::run`] does.
type Attempt<'a> = dyn FnMut(Download, Region, Strategy, bool) -> Result<Outcome> + Send + 'a;

impl Store {
    /// Gives `items` the `len` that the device has at `path`.
    pub(super) fn resize<T: Element>(&self, items: &mut Vec<T>, len: usize, path: &FieldPath) -> Result<()> {
        let resized =
            resize(items, len, &mut Placeholders::new(), &self.map()?.bounds, &self.device.ring.workers);
        resized.map_err(|reason| Error::data(path, reason))
    }

    /// For a read of types that `reach` describes.
    pub(super) fn download(&self, kind: ReadKind, reach: Reach, value: HostValue) -> Result<Download<'_>> {
        if reach.exposes_weak {
            return Err(Error::argument(
                "a `Weak` cannot be read back inside a map's key, a heap, a `Cow` or an adapter's stored type; use an index there",
            ));
        }
        let (memory, map, bus) = (self.for_transfer()?, self.map()?, self.device.bus());
        let options = ReadOptions {
            residents: Some(&self.residents),
            has_weak: reach.has_weak,
            is_existing: value == HostValue::Existing,
            ..ReadOptions::default()
        };
        Ok(Download { bus, memory, map, original: &map.bounds, kind, options })
    }
}

impl Place<'_> {
    fn kind(&self) -> ReadKind {
        if self.path.is_empty() { ReadKind::Value } else { ReadKind::Field }
    }

    fn ready_the_allocator(&self) -> Result<()> {
        if self.kind() == ReadKind::Value && self.store.map()?.is_large_and_deep() {
            arenas::merge_freed_blocks(&self.device().ring.workers);
        }
        Ok(())
    }

    pub(super) fn read<T: Element>(&self) -> Result<T> {
        self.ready_the_allocator()?;
        let boxed = stack::for_read(T::MARSHAL_TYPE, || {
            let mut placeholders = Placeholders::new();
            if !placeholders.can_create(T::MARSHAL_TYPE) {
                return Err(Error::data(&self.path, placeholder::IMPOSSIBLE));
            }
            let mut boxed = placeholders.boxed();
            let items = std::slice::from_mut(&mut *boxed);
            self.read_into(items, HostValue::New).inspect_err(|_| dismantle(items, &mut placeholders))?;
            Ok(boxed)
        })?;
        Ok(*boxed)
    }

    pub(super) fn read_vec<T: Element>(&self) -> Result<Vec<T>> {
        stack::for_read(T::MARSHAL_TYPE, || {
            let mut items = Vec::new();
            self.read_into_vec(&mut items, HostValue::New)
                .inspect_err(|_| dismantle(&mut items, &mut Placeholders::new()))?;
            Ok(items)
        })
    }

    pub(super) fn read_into_vec<T: Element>(&self, items: &mut Vec<T>, value: HostValue) -> Result<()> {
        stack::for_read(T::MARSHAL_TYPE, || {
            self.store.resize(items, self.region.len, &self.path)?;
            self.read_into(items, value)
        })
    }

    pub(super) fn read_into<T: Element>(&self, items: &mut [T], value: HostValue) -> Result<()> {
        self.read_with(T::MARSHAL_TYPE, value, &mut |download, region, strategy, may_give_up| {
            download.run_one(
                Read::elements(region, items, self.form, self.path.clone()),
                strategy,
                may_give_up,
            )
        })
    }

    /// The part of `read_into` that is the same for all types.
    fn read_with(&self, ty: &'static Type, value: HostValue, attempt: &mut Attempt) -> Result<()> {
        let _span = span!("read", field = self.path.to_string());
        let outcome = stack::for_read(ty, || self.read_somehow(ty.flat, Reach::of(ty), value, attempt));
        with_overflows(Vec::from_iter(self.overflow()), outcome)
    }

    /// Tries the image as it is, and a repacked copy if too much has moved or is not wanted.
    fn read_somehow(&self, is_flat: bool, reach: Reach, value: HostValue, read: &mut Attempt) -> Result<()> {
        let (store, region, is_root) = (self.store, self.region, self.kind() == ReadKind::Value);
        let whole @ Download { map, options, .. } = store.download(self.kind(), reach, value)?;
        let is_sparse =
            (map.is_sparse && reach.has_buffers) || (options.is_existing && reach.has_upload_only);
        let bare_map = is_sparse.then(|| map.without_runs());
        let (download, strategy) = match &bare_map {
            Some(map) => (Download { map, kind: ReadKind::Field, ..whole }, Strategy::Gathered),
            None if is_root && map.stats.is_fragmented() && !map.bounds.is_separate() => {
                (whole, Strategy::Whole)
            }
            None => (whole, Strategy::Pieces),
        };
        let can_repack = map.bounds.size >= store.device.card.least_bytes
            && !region.is_transposed()
            && region.ty.bare_pointer().is_none();
        let has_another_way = !is_flat && !reach.skips_in_maps && (can_repack || (is_root && !is_sparse));
        let is_scattered =
            store.is_scattered.load(Ordering::Relaxed) || (is_sparse && map.stats.pointers > MANY_POINTERS);
        if !has_another_way {
            return read(download, region, strategy, false).map(drop);
        }
        if !(is_root && is_scattered) {
            if self.read_as_it_is(download, strategy, reach, read)? == Outcome::Complete {
                return Ok(());
            }
            store.is_scattered.fetch_or(is_root, Ordering::Relaxed);
        }
        let image = store.image(Checks { skips_upload_only: options.is_existing, ..Checks::NONE })?;
        let pointers =
            if is_root { image.pointers } else { image.pointers.min(MANY_POINTERS + 2 * region.len) };
        let image = Image { root: region, pointers, ..image };
        match &if can_repack { store.device.repack_on_the_card(image, Destination::Read)? } else { None } {
            Some((memory, map)) => {
                let download = Download { memory, map, kind: ReadKind::Value, ..whole };
                read(download, Region::array(region.ty, 0, region.len), Strategy::Pieces, false)
            }
            None => {
                read(download, region, if is_root && !is_sparse { Strategy::Whole } else { strategy }, false)
            }
        }
        .map(drop)
    }

    /// Reads with the short cut that suits `strategy`, and again without it if that fails.
    fn read_as_it_is(
        &self,
        plain: Download,
        strategy: Strategy,
        reach: Reach,
        read: &mut Attempt,
    ) -> Result<Outcome> {
        let (Download { bus, memory, map, options, .. }, is_unpinned) = (plain, &self.store.is_unpinned);
        let may_skip_staging =
            options.is_existing && strategy == Strategy::Pieces && !is_unpinned.load(Ordering::Relaxed);
        let pinned = bus.pinned_memory(memory, map.stats.bytes).filter(|_| may_skip_staging);
        // With either of these a read may have to start again, which an adapter would notice.
        let skips_heaps = pinned.is_some_and(|pinned| pinned.has_heap()) && !reach.has_adapters;
        let sorts_holders =
            strategy == Strategy::Whole && map.stats.shared_targets > 0 && !reach.has_adapters;
        let options = ReadOptions { pinned, skips_heaps, sorts_holders, ..options };
        match read(Download { options, ..plain }, self.region, strategy, true) {
            Ok(Outcome::Unpinned) => is_unpinned.store(true, Ordering::Relaxed),
            Err(Error::InvalidDeviceData { .. } | Error::Overflow { .. }) if sorts_holders => {}
            outcome => return outcome,
        }
        read(plain, self.region, strategy, true)
    }

    pub(super) fn read_text(&self, text: &mut impl Text) -> Result<()> {
        let _span = span!("read", field = self.path.to_string());
        text.assign("");
        let download = self.store.download(self.kind(), Reach::default(), HostValue::New)?;
        download.run_one(Read::text(self.region, text, self.path.clone()), Strategy::Pieces, false).map(drop)
    }
}

/// The `outcome` of reading some fields, with the overflows of those that are buffers themselves.
pub(super) fn with_overflows(mut own: Vec<Overflow>, outcome: Result<()>) -> Result<()> {
    match outcome {
        _ if own.is_empty() => return outcome,
        Ok(()) => {}
        Err(Error::Overflow { all, .. }) => own.extend(all),
        Err(error) => return Err(error),
    }
    Err(Error::overflow(own))
}
