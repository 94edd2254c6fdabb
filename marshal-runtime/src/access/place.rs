//! A located part of a value on a device: its address, and writes to it.

use std::ops::{Deref, Range};
use std::sync::Arc;

use super::cursor::Cursor;
use super::image_bytes::ImageBytes;
use super::root_copy::{Exposure, OnlyRoot};
use super::store::Store;
use crate::backend::cuda::StreamUse;
use crate::backend::cuda::capture::is_captured;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::Element;
use crate::image::pack::pack_flat;
use crate::image::route::Turn;
use crate::layout::{Bounds, Checks, Form, Region, Span, Type};
use crate::walk::Image;
use crate::{stack, transfer};

pub struct Place<'a> {
    pub(crate) store: &'a Store,
    pub(super) cursor: Cursor,
}

impl Deref for Place<'_> {
    type Target = Cursor;

    fn deref(&self) -> &Cursor {
        &self.cursor
    }
}

/// An image on its device, where every read is a round trip.
struct Direct<'a>(&'a Store, &'a Bounds);

impl ImageBytes for Direct<'_> {
    fn bounds(&self) -> &Bounds {
        self.1
    }

    fn read(&self, at: usize, into: &mut [u8]) -> Result<()> {
        self.0.for_transfer()?.read(&[Span::line(at..at + into.len(), 0)], into)
    }

    fn staged(&self, region: &Region) -> Result<Vec<u8>> {
        let mut bytes = vec![0; region.bytes()];
        self.0.for_transfer()?.read(&region.spans(0), &mut bytes).map(|()| bytes)
    }
}

impl<'a> Place<'a> {
    pub(super) fn root(store: &'a Store) -> Result<Self> {
        store.map().map(|_| Self { store, cursor: Cursor::at_root(store.root) })
    }

    pub fn of_bytes(store: &'a Store, bytes: Range<usize>) -> Result<Self> {
        let cursor = Cursor::new(Region::array(Type::BYTE, bytes.start, bytes.len()), Form::Array);
        store.map().map(|_| Self { store, cursor })
    }

    fn image(&self) -> Result<Direct<'a>> {
        Ok(Direct(self.store, &self.store.map()?.bounds))
    }

    pub(super) fn follow(mut self, route: &[Turn]) -> Result<Self> {
        let image = self.image()?;
        self.cursor.follow(route, &image).map(|()| self)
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

    /// The device address of the first element; null if there is none.
    pub fn address(&self) -> Result<usize> {
        self.expose(Exposure::Program);
        self.first_address()
    }

    /// The address of a `position` in the value, which the program may keep and write to.
    #[cfg(feature = "dlpack")]
    pub fn lasting_address(&self, position: usize) -> usize {
        self.expose(Exposure::Program);
        self.store.memory.bounds().address_of(position)
    }

    /// As `address`, for a kernel on `device` that `writes` or not. It has promised not to keep the pointer.
    pub fn address_for_launch(&self, device: &Device, writes: bool) -> Result<usize> {
        if writes {
            self.expose(Exposure::Kernels);
            // A graph does keep it, and can be launched at any time.
            if device.stream().is_some_and(|stream| is_captured(stream)) {
                self.store.root_copy.forget(Exposure::Program);
            }
        }
        self.first_address()
    }

    fn expose(&self, exposure: Exposure) {
        if self.region.start() < self.store.root.size {
            self.store.root_copy.forget(exposure);
        }
    }

    /// As `bytes`, for the root, and without waiting while they cannot have changed.
    pub fn root_bytes(&self, writes: bool) -> Result<Arc<[u8]>> {
        // A graph would replay these bytes after an `update` has changed them.
        self.device().refuse_capture()?;
        self.store.root_copy.for_launch(writes, || self.bytes())
    }

    /// What the root, which is an array, points to. It waits only if `root_bytes` does.
    pub fn root_elements(mut self, writes: bool) -> Result<Self> {
        let bytes = self.root_bytes(writes)?;
        self.cursor.follow(&[], &OnlyRoot(&bytes, &self.store.map()?.bounds)).map(|()| self)
    }

    fn first_address(&self) -> Result<usize> {
        if self.region.is_transposed() {
            return Err(
                self.refuse("it is spread over several columns, so it has no one address; name a column")
            );
        }
        Ok(if self.region.len == 0 { 0 } else { self.store.memory.bounds().address_of(self.region.start()) })
    }

    /// Fetches this place's own bytes from the device, without what they point to.
    pub fn bytes(&self) -> Result<Vec<u8>> {
        self.image()?.records(&self.region)
    }

    pub(super) fn write<T: Element>(&self, items: &[T]) -> Result<()> {
        if items.len() != self.region.len {
            return Err(transfer::other_length(&self.path, items.len(), self.region.len));
        }
        if T::MARSHAL_TYPE.flat && !self.region.ty.flat {
            return Err(self.refuse("`write` changes no pointer; go on to the elements with `at` or `some`"));
        }
        let _span = span!("write", field = self.path.to_string());
        let records = || {
            let mut records = vec![0; self.region.bytes()];
            Ok(pack_flat(items, &mut records).map(|()| records)?)
        };
        if let Some(difference) = self.changed_length(records, &self.image()?)? {
            return Err(transfer::mismatch(&self.path, &difference));
        }
        let (bus, field) =
            (self.device().bus(), Image { root: self.region, ..self.store.image(Checks::NONE)? });
        stack::for_upload(T::MARSHAL_TYPE, || transfer::overwrite(bus, field, self.form, &self.path, items))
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
