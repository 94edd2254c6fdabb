//! A located part of an image, and the reads and writes on it that are common to all field types.

use std::ops::Range;
use std::sync::atomic::Ordering;

use super::count::{CountField, Terminated};
use super::store::Store;
use crate::backend::cuda::StreamUse;
use crate::device::Device;
use crate::error::{Error, FieldPath, Result};
use crate::image::pack::pack_flat;
use crate::image::tuning::arenas;
use crate::image::unpack::{Placeholders, Read, Text, dismantle, placeholder, resize};
use crate::image::{Element, unstaged};
use crate::layout::{Checks, Form, Reach, Region, Type};
use crate::stack;
use crate::transfer::{self, Download, Outcome, ReadKind, Strategy};
use crate::walk::card::Destination;

pub struct Place<'a> {
    pub(super) store: &'a Store,
    pub(super) region: Region,
    pub(super) form: Form,
    pub(super) path: FieldPath,
    /// The positions of the pointers and tags that were read to find this place, for `keep_apart`.
    pub(super) through: Vec<Range<usize>>,
    /// Set if this place is, or is part of, a field that a `len` expression names.
    pub(super) count: Option<CountField>,
    /// Set if this place is, or is part of, an array that `until` ends.
    pub(super) terminated: Option<Terminated>,
}

impl<'a> Place<'a> {
    pub(super) fn root(store: &'a Store) -> Result<Self> {
        store.map()?;
        let region = Region::array(store.root, 0, 1);
        Ok(Self {
            store,
            region,
            form: Form::One,
            path: FieldPath::default(),
            through: Vec::new(),
            count: None,
            terminated: None,
        })
    }

    pub fn of_bytes(store: &'a Store, bytes: Range<usize>) -> Result<Self> {
        Ok(Self {
            region: Region::array(Type::BYTE, bytes.start, bytes.len()),
            form: Form::Array,
            ..Self::root(store)?
        })
    }

    pub fn device(&self) -> &'a Device {
        &self.store.device
    }

    /// Makes `device`'s stream wait for earlier work on the value. Once the result is dropped, later work on the value
    /// waits for that stream.
    pub fn use_on(&self, device: &Device) -> Result<Option<StreamUse>> {
        if !self.device().is(device) {
            return Err(Error::WrongDevice);
        }
        self.store.order.as_ref().zip(device.stream()).map(|(order, stream)| order.use_on(stream)).transpose()
    }

    fn is_root(&self) -> bool {
        self.path == FieldPath::default()
    }

    pub(super) fn refuse(&self, reason: impl Into<String>) -> Error {
        Error::field(&self.path, reason)
    }

    /// The device address of the first element; null if there is none.
    pub fn address(&self) -> Result<usize> {
        if self.region.is_transposed() {
            return Err(
                self.refuse("it is spread over several columns, so it has no one address; name a column")
            );
        }
        Ok(if self.region.len == 0 { 0 } else { self.store.memory.bounds().address_of(self.region.start()) })
    }

    /// Fetches this place's own bytes from the device, without what they point to.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.fetch(&self.region)
    }

    pub(super) fn fetch(&self, region: &Region) -> Result<Vec<u8>> {
        let mut bytes = vec![0; region.bytes()];
        self.store.for_transfer()?.read(&region.spans(0), &mut bytes)?;
        Ok(unstaged(region, &bytes))
    }

    pub(super) fn read<T: Element>(&self) -> Result<T> {
        if self.is_root() && self.store.map()?.is_large_and_deep() {
            arenas::merge_freed_blocks(&self.device().ring.workers)?;
        }
        let boxed = stack::for_read(T::MARSHAL_TYPE, || {
            let mut placeholders = Placeholders::new();
            if !placeholders.can_create(T::MARSHAL_TYPE) {
                return Err(Error::data(&self.path, placeholder::IMPOSSIBLE));
            }
            let mut value = placeholders.boxed();
            let items = std::slice::from_mut(&mut *value);
            self.read_into(items).inspect_err(|_| dismantle(items, &mut placeholders))?;
            Ok(value)
        })?;
        Ok(*boxed)
    }

    pub(super) fn read_vec<T: Element>(&self) -> Result<Vec<T>> {
        stack::for_read(T::MARSHAL_TYPE, || {
            let mut items = Vec::new();
            self.read_into_vec(&mut items)
                .inspect_err(|_| dismantle(&mut items, &mut Placeholders::new()))?;
            Ok(items)
        })
    }

    pub(super) fn read_into_vec<T: Element>(&self, items: &mut Vec<T>) -> Result<()> {
        let (bounds, workers) = (&self.store.map()?.bounds, &self.device().ring.workers);
        stack::for_read(T::MARSHAL_TYPE, || {
            let resized = resize(items, self.region.len, &mut Placeholders::new(), bounds, workers);
            resized.map_err(|reason| Error::data(&self.path, reason))?;
            self.read_into(items)
        })
    }

    pub(super) fn read_into<T: Element>(&self, items: &mut [T]) -> Result<()> {
        let _span = span!("read", field = self.path.to_string());
        let (store, download) = (self.store, self.download()?);
        let mut read = |download: Download, strategy| {
            download.run(Read::elements(self.region, items, self.form, self.path.clone()), strategy)
        };
        stack::for_read(T::MARSHAL_TYPE, || {
            if !self.is_root() || Reach::of(store.root).skips_in_maps {
                return read(download, Strategy::Pieces).map(drop);
            }
            let is_scattered = store.is_scattered.load(Ordering::Relaxed);
            if !is_scattered && read(download, Strategy::PiecesUnlessScattered)? == Outcome::Complete {
                return Ok(());
            }
            store.is_scattered.store(true, Ordering::Relaxed);
            match &store.device.repack_on_the_card(store.image(Checks::NONE)?, Destination::Read)? {
                Some((memory, map)) => read(Download { memory, map, ..download }, Strategy::Pieces).map(drop),
                None => read(download, Strategy::Whole).map(drop),
            }
        })
    }

    pub(super) fn read_text(&self, text: &mut impl Text) -> Result<()> {
        let _span = span!("read", field = self.path.to_string());
        text.assign("");
        self.download()?.run(Read::text(self.region, text, self.path.clone()), Strategy::Pieces).map(drop)
    }

    fn download(&self) -> Result<Download<'a>> {
        let (memory, map) = (self.store.for_transfer()?, self.store.map()?);
        let kind = if self.is_root() { ReadKind::Value } else { ReadKind::Field };
        Ok(Download { ring: &self.device().ring, memory, map, original: &map.bounds, kind })
    }

    pub(super) fn write<T: Element>(&self, items: &[T]) -> Result<()> {
        if items.len() != self.region.len {
            return Err(transfer::other_length(&self.path, items.len(), self.region.len));
        }
        if T::MARSHAL_TYPE.flat && !self.region.ty.flat {
            return Err(self.refuse("`write` changes no pointer; go on to the elements with `at` or `some`"));
        }
        let _span = span!("write", field = self.path.to_string());
        self.keep_lengths(items)?;
        let (memory, bounds) = (self.store.for_transfer()?, &self.store.map()?.bounds);
        let field = (self.region, self.form, &self.path);
        stack::for_upload(T::MARSHAL_TYPE, || {
            transfer::overwrite(&self.device().ring, memory, bounds, field, items)
        })
    }

    /// Fails if writing `items` would change an array's length, through its count field or its terminator.
    fn keep_lengths<T: Element>(&self, items: &[T]) -> Result<()> {
        if self.region.bytes() == 0 || (self.count.is_none() && self.terminated.is_none()) {
            return Ok(());
        }
        let mut records = vec![0; self.region.bytes()];
        pack_flat(items, &mut records)?;
        let (written, fetch) = ((&self.region, &records[..]), |region: &Region| self.fetch(region));
        let changed = match (self.count, self.terminated) {
            (Some(count), _) => count.changed_length(written, &self.store.map()?.bounds, fetch)?,
            (_, Some(array)) => array.changed_length(written, fetch)?,
            _ => None,
        };
        changed.map_or(Ok(()), |difference| Err(transfer::mismatch(&self.path, &difference)))
    }

    /// Fails if the two share bytes, or one holds a pointer or tag that leads to the other.
    pub(super) fn keep_apart(&self, other: &Place) -> Result<()> {
        let covers = |a: &Place, b: &Place| {
            intersect(a.region.footprint().collect(), b.region.footprint().chain(b.through.iter().cloned()))
        };
        if (self.region.bytes() == 0 && self.path == other.path) || covers(self, other) || covers(other, self)
        {
            let other = crate::error::subject(&other.path.to_string());
            return Err(self.refuse(format!("it overlaps {other}; mutable fields must be disjoint")));
        }
        Ok(())
    }
}

/// Whether any of `others` shares a byte with one of `disjoint`.
fn intersect(mut disjoint: Vec<Range<usize>>, mut others: impl Iterator<Item = Range<usize>>) -> bool {
    disjoint.sort_unstable_by_key(|range| range.start);
    others.any(|other| {
        let next = disjoint.get(disjoint.partition_point(|range| range.end <= other.start));
        next.is_some_and(|next| next.start.max(other.start) < next.end.min(other.end))
    })
}
