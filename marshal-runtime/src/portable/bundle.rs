//! Puts a value's residents into its portable bytes. docs/format.md specifies how.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::convert::{self, Bytes, checksum_of};
use super::header::{HEADER_BYTES, Header, damaged};
use crate::access::{Attachments, Store};
use crate::backend::{ALIGN, Allocation};
use crate::device::Device;
use crate::error::{FieldPath, Result};
use crate::image::unpack::allowance;
use crate::layout::{Bounds, Reach, Span, Type, resident_types};
use crate::walk::Renaming;

/// What comes before each part.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Label {
    /// What pointers to it hold. The value itself has 0, and comes last.
    key: usize,
    /// Its type's place in `resident_types`.
    type_number: usize,
}

const LABEL_BYTES: usize = size_of::<Label>();

pub fn pack(store: &Store) -> Result<Bytes> {
    if !Reach::of(store.root).has_residents {
        return convert::pack(store, Renaming::none());
    }
    let type_hashes = resident_types(store.root).into_iter().map(Type::identity_hash).collect();
    let mut packer =
        Packer { type_hashes, keys: FxHashMap::default(), packed: FxHashSet::default(), parts: Vec::new() };
    packer.add(store, Label { key: 0, type_number: 0 })?;

    let (device, mut at) = (&store.device, HEADER_BYTES);
    let len = at + packer.parts.iter().map(|(_, _, bytes)| LABEL_BYTES + bytes.len()).sum::<usize>();
    let whole = Allocation::new(&device.backend, len, ALIGN)?;
    for (label, source, bytes) in packer.parts {
        whole.write(&[Span::line(at..at + LABEL_BYTES, 0)], bytemuck::bytes_of(&label))?;
        let part = whole.part(at + LABEL_BYTES..at + LABEL_BYTES + bytes.len());
        match bytes {
            Bytes::OnHost(bytes) => device.ring.send_bytes(&part, &bytes),
            Bytes::OnDevice(memory) if Arc::ptr_eq(memory.backend(), &device.backend) => {
                part.fill(0..part.size(), Some(&memory))
            }
            Bytes::OnDevice(memory) => source.ring.send_across(&memory, &part),
        }?;
        at += LABEL_BYTES + part.size();
    }
    let header = Header::new(store.root, len, 0, &Bounds::default(), checksum_of(device, &whole)?)?;
    whole.write(&[Span::line(0..HEADER_BYTES, 0)], bytemuck::bytes_of(&header))?;
    Ok(Bytes::OnDevice(whole))
}

struct Packer<'a> {
    type_hashes: Vec<u64>,
    /// By the resident's address.
    keys: FxHashMap<usize, usize>,
    packed: FxHashSet<usize>,
    /// Each after the residents that it holds.
    parts: Vec<(Label, &'a Device, Bytes)>,
}

impl<'a> Packer<'a> {
    fn add(&mut self, store: &'a Store, label: Label) -> Result<()> {
        let residents = store.residents.stores();
        for resident in &residents {
            let next = self.keys.len() + 1;
            self.keys.entry(resident.address()).or_insert(next);
        }
        let renaming = store.residents.renaming(|address| self.keys[&address]);
        let bytes = convert::pack(store, &renaming)?;
        let held = renaming.take_held();
        for resident in residents.into_iter().filter(|resident| held.contains(&resident.address())) {
            if self.packed.insert(resident.address()) {
                let hash = resident.root.identity_hash();
                let type_number = self.type_hashes.iter().position(|&known| known == hash);
                let type_number = type_number.expect("the walk has checked its type against a field's");
                self.add(resident, Label { key: self.keys[&resident.address()], type_number })?;
            }
        }
        self.parts.push((label, &store.device, bytes));
        Ok(())
    }
}

/// As [`convert::unpack`]. Each resident becomes a new one on `device`.
pub fn unpack(device: &Device, root: &'static Type, header: &Header, bytes: Bytes) -> Result<Store> {
    if !Reach::of(root).has_residents {
        return convert::unpack(device, root, header, bytes, Renaming::none());
    }
    let whole = match bytes {
        Bytes::OnDevice(whole) => whole,
        Bytes::OnHost(bytes) => {
            let whole = Allocation::new(&device.backend, bytes.len(), ALIGN)?;
            device.ring.send_bytes(&whole, &bytes).map(|()| whole)?
        }
    };
    header.verify(checksum_of(device, &whole)?)?;
    let (types, mut loaded, mut renaming) = (resident_types(root), FxHashMap::default(), Renaming::default());
    let (mut at, mut loaded_bytes) = (HEADER_BYTES, 0);
    loop {
        let mut front = [0; LABEL_BYTES + HEADER_BYTES];
        if front.len() > whole.size() - at {
            return Err(damaged("its parts end before the value itself"));
        }
        whole.read(&[Span::line(at..at + front.len(), 0)], &mut front)?;
        let Label { key, type_number } = bytemuck::pod_read_unaligned(&front[..LABEL_BYTES]);
        let ty = if key == 0 { Some(root) } else { types.get(type_number).copied() };
        let ty =
            ty.filter(|_| !loaded.contains_key(&key)).ok_or_else(|| damaged("a part has a wrong label"))?;
        let own = Header::parse_as(ty, "its label names", &front[LABEL_BYTES..]);
        let own = own.map_err(|error| damaged(format!("of one of its parts, {error}")))?;
        at += LABEL_BYTES;
        if own.len > whole.size() - at || (key == 0 && own.len < whole.size() - at) {
            return Err(damaged("its parts do not add up to its length"));
        }
        let store =
            convert::unpack(device, ty, &own, Bytes::OnDevice(whole.part(at..at + own.len)), &renaming)?;
        // Each part may grow by the slack of one value, so many small ones could fill the device.
        let map = store.map()?;
        loaded_bytes += if Reach::of(ty).has_arenas { map.stats.bytes } else { map.bounds.size };
        if loaded_bytes > allowance(2 * whole.size()) {
            return Err(damaged(
                "its pointers share their targets so often that it would be many times its size",
            ));
        }
        let mut residents = Attachments::default();
        for key in renaming.take_held() {
            residents.add(device, Arc::clone(&loaded[&key]), &FieldPath::default()).map_err(damaged)?;
        }
        if key == 0 {
            return Ok(store.holding(residents));
        }
        renaming.add(key, store.address(), ty.identity_hash());
        loaded.insert(key, Arc::new(store.holding(residents)));
        at += own.len;
    }
}
