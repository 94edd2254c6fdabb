//! The residents that a value points to, which it keeps alive and ordered.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::store::Store;
use crate::backend::cuda::StreamUse;
use crate::backend::cuda::capture::OutlivesCapture;
use crate::device::Device;
use crate::error::{Error, FieldPath, Result};
use crate::image::pack::{Erased, Plan};
use crate::image::unpack::Residents;
use crate::layout::Type;
use crate::walk::Renaming;

/// Dropping, copying and saving a value recurse through its residents.
const DEEPEST: usize = 64;

#[derive(Default)]
pub struct Attachments {
    /// By the address of each resident's root.
    all: FxHashMap<usize, Attachment>,
    /// The longest chain of residents that starts here.
    depth: usize,
}

struct Attachment {
    /// Set if the holder is on another stream. That has waited for the resident, and when this is dropped, the
    /// resident waits for the holder's work so far.
    _stream_use: Option<OutlivesCapture<(StreamUse, Arc<Store>)>>,
    store: Arc<Store>,
    type_hash: u64,
}

impl Attachments {
    /// Adds the residents of `plan`, for a holder on `device`.
    pub fn add_all(&mut self, device: &Device, plan: &Plan) -> Result<()> {
        plan.referents.residents.values().try_for_each(|(store, path)| {
            self.add(device, store.clone().downcast().expect("a resident is a store"), path)
        })
    }

    /// `path` is that of a holder, for errors.
    pub fn add(&mut self, device: &Device, store: Arc<Store>, path: &FieldPath) -> Result<()> {
        let depth = 1 + store.residents.depth;
        if store.map().is_err() {
            return Err(Error::value(
                path,
                "its resident holds no value, since a read or an `update` has failed",
            ));
        } else if !store.device.is(device) {
            let reason = match store.hold {
                Some(_) => "its tensor was made for another `Device`; make one for this",
                None => "its resident is on another `Device`; `copy_to` this one first",
            };
            return Err(Error::value(path, reason));
        } else if depth > DEEPEST {
            return Err(Error::value(
                path,
                format!("residents are nested more than {DEEPEST} deep, which is the limit"),
            ));
        }
        let stream_use = store
            .order
            .as_ref()
            .zip(device.stream())
            .map(|(order, stream)| order.use_on(stream))
            .transpose()?;
        let _stream_use = stream_use.and_then(|stream_use| {
            Some(OutlivesCapture::new(&stream_use.other_stream()?.clone(), (stream_use, store.clone())))
        });
        let type_hash = store.root.identity_hash();
        self.all.insert(store.address(), Attachment { _stream_use, store, type_hash });
        self.depth = self.depth.max(depth);
        Ok(())
    }

    /// Takes those of `others` that are new, and returns the bytes that they have on the device.
    pub fn merge(&mut self, others: Self) -> usize {
        let new: Vec<_> =
            others.all.into_iter().filter(|(address, _)| !self.all.contains_key(address)).collect();
        let bytes = new.iter().map(|(_, attachment)| attachment.store.memory.size()).sum();
        self.all.extend(new);
        self.depth = self.depth.max(others.depth);
        bytes
    }

    /// In the order of their addresses.
    pub fn stores(&self) -> Vec<&Arc<Store>> {
        let mut stores: Vec<_> = self.all.values().map(|attachment| &attachment.store).collect();
        stores.sort_unstable_by_key(|store| store.address());
        stores
    }

    /// Has a walk write what `new` gives for each resident's address.
    pub fn renaming(&self, mut new: impl FnMut(usize) -> usize) -> Renaming {
        let mut renaming = Renaming::default();
        self.all
            .iter()
            .for_each(|(&address, attachment)| renaming.add(address, new(address), attachment.type_hash));
        renaming
    }

    /// Lets go of those that a complete walk with `renaming` has not met.
    pub fn keep_held(&mut self, renaming: &Renaming) {
        let held = renaming.take_held();
        self.all.retain(|address, _| held.contains(address));
        self.depth =
            self.all.values().map(|attachment| 1 + attachment.store.residents.depth).max().unwrap_or(0);
    }
}

impl Residents for Attachments {
    fn find(&self, address: usize, ty: &'static Type) -> Option<Erased> {
        let Attachment { store, type_hash, .. } = self.all.get(&address)?;
        (std::ptr::eq(store.root, ty) || *type_hash == ty.identity_hash()).then(|| store.clone() as Erased)
    }
}
