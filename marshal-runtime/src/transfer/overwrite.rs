//! Writes a host value over a field, in the places that the field's pointers lead to now.

use rustc_hash::FxHashSet;

use super::lines::Bus;
use super::records::{Patch, fetch_records, on_demand, send_patches};
use super::ring::{Ring, RingPiece};
use super::schedule::CopySchedule;
use super::upload::upload;
use crate::backend::{ALIGN, Allocation};
use crate::error::{BoxedResult, Error, FieldPath, Result, Step, Trail};
use crate::image::pack::items::One;
use crate::image::pack::{Outside, Plan, SplitLimits, pack_flat};
use crate::image::{Counts, Element, Link, Memory, RowLengths, Search, Source, records_in, staged};
use crate::layout::{Bounds, Form, Reach, Reference, Region, Schema, Type, WORD};
use crate::walk::Image;

const ONLY_ONE: &str = "only one of the new value and the device has this pointer";

/// Writes `items` over the root of `field`, which has as many. Nothing is written unless all lengths inside them agree
/// too.
pub fn overwrite<T: Element>(
    bus: Bus,
    field: Image,
    form: Form,
    path: &FieldPath,
    items: &[T],
) -> Result<()> {
    let (ring, Image { root: region, memory, bounds, .. }) = (bus.ring, field);
    if region.bytes() == 0 {
        return Ok(());
    }
    if T::MARSHAL_TYPE.flat {
        return send_flat(ring, memory, region, items);
    }
    // The draft holds the field's own records as an array, even if the device has them as columns.
    let mut plan = match (form, items) {
        (Form::One, [item]) => Plan::new(One(item), path, SplitLimits::default(), &ring.workers),
        _ => Plan::new(items, path, SplitLimits::default(), &ring.workers),
    }?;
    plan.referents.outside = Outside::Ignored;
    if on_the_card(bus, field, &plan)?.is_some() {
        return Ok(());
    }
    let drafted = plan.map(&Bounds::whole(Reach::of(region.ty).align.max(ALIGN), plan.size)).bounds;
    let image = plan.to_vec(&drafted)?;
    let (drafted, device) = (Memory::held(&drafted, &image), on_demand(memory, bounds));
    let mut draft = Draft { image: &image, drafted, device, seen: FxHashSet::default() };
    let mut wave = vec![Pair {
        drafted: Region::array(region.ty, 0, region.len),
        device: region,
        form,
        path: path.clone(),
        rows: Default::default(),
    }];
    let mut patches = Vec::new();
    while !wave.is_empty() {
        let mut next = Vec::new();
        for (pair, held) in fetch_records(ring, memory, wave, |pair| pair.device)? {
            draft.compare(pair, &held, &mut patches, &mut next)?;
        }
        wave = next;
    }
    // The field's own bytes can have another field's right beside them, so they are never padded.
    patches[0].padded_end = 0;
    send_patches(ring, memory, without_repeats(patches, path)?)
}

/// Uploads the new value beside the old one, and has the card compare and copy. `None` if the host must do that.
fn on_the_card(bus: Bus, field: Image, plan: &Plan) -> Result<Option<()>> {
    let Image { root, memory, checks, .. } = field;
    let is_plain =
        !root.is_transposed() && plan.size == plan.stats.bytes && Schema::of(root.ty, checks).is_some();
    if !is_plain || plan.size < bus.card.least_bytes {
        return Ok(None);
    }
    let draft = match Allocation::staging(memory.backend(), plan.size, Reach::of(root.ty).align) {
        Err(Error::OutOfMemory { .. }) => return Ok(None),
        draft => draft?,
    };
    upload(bus, &draft, plan)?;
    let field = Image { pointers: plan.stats.pointers.max(root.len), ..field };
    let bounds = &plan.map(draft.bounds()).bounds;
    bus.card.overwrite(
        field,
        Image { root: Region::array(root.ty, 0, root.len), memory: &draft, bounds, ..field },
    )
}

/// Keeps one patch for each target that several device pointers share. Fails if their new contents differ.
fn without_repeats(mut patches: Vec<Patch>, path: &FieldPath) -> Result<Vec<Patch>> {
    let place = |patch: &Patch| (patch.region.start(), patch.records.len());
    patches.sort_by_key(place);
    if patches.windows(2).any(|pair| place(&pair[0]) == place(&pair[1]) && pair[0].records != pair[1].records)
    {
        let reason = "two of its pointers share a target on the device, but lead to different values in the new one; use `update`";
        return Err(Error::field(path, reason));
    }
    patches.dedup_by_key(|patch| place(patch));
    Ok(patches)
}

fn send_flat<T: Element>(ring: &Ring, memory: &Allocation, region: Region, items: &[T]) -> Result<()> {
    let rows = (ring.buffer_bytes() / region.ty.size).max(1);
    let pieces = items.chunks(rows).zip((0..).step_by(rows)).map(|(items, first)| {
        let region = region.rows(first..first + items.len());
        RingPiece { spans: region.spans(0), contents: (region, items) }
    });
    ring.send(memory, CopySchedule::INDEPENDENT, pieces.collect(), |(region, items), buffer| {
        pack_flat(items, buffer)?;
        if region.is_transposed() {
            let table = staged(&region, buffer.to_vec());
            buffer.copy_from_slice(&table);
        }
        Ok(())
    })
}

/// The new value as an image of its own, at a made-up address.
struct Draft<'a> {
    image: &'a [u8],
    drafted: Memory<'a>,
    device: Memory<'a>,
    /// The positions, in the draft and on the device, of the targets already paired. An `Arc`'s is patched
    /// only once.
    seen: FxHashSet<(usize, usize)>,
}

/// The same pointer-holding elements in the draft and on the device.
struct Pair {
    drafted: Region,
    device: Region,
    form: Form,
    path: FieldPath,
    /// If the elements are the rows of a `T**`, their lengths in the draft and on the device.
    rows: (RowLengths, RowLengths),
}

impl Draft<'_> {
    /// Makes the patch for `pair`: the draft's bytes, but with the pointers in `held`, the device's current
    /// bytes.
    fn compare(
        &mut self,
        pair: Pair,
        held: &[u8],
        patches: &mut Vec<Patch>,
        next: &mut Vec<Pair>,
    ) -> Result<()> {
        let mut records = records_in(self.image, &pair.drafted);
        let (ty, mut leaves) = (pair.device.ty, Vec::new());
        for (row, (record, held)) in records.chunks_mut(ty.size).zip(held.chunks(ty.size)).enumerate() {
            let path =
                pair.path.along(&Trail::START.then((pair.form != Form::One).then_some(Step::Index(row))));
            let mut new =
                links(ty, record, Counts::Row(&pair.rows.0, row), &mut self.drafted, &path)?.into_iter();
            let mut old =
                links(ty, held, Counts::Row(&pair.rows.1, row), &mut self.device, &path)?.into_iter();
            loop {
                let ((offset, path, new), old) = match (new.next(), old.next()) {
                    (None, None) => break,
                    (Some(new), Some(old)) if (new.0, &new.1) == (old.0, &old.1) => (new, old.2),
                    (new, old) => {
                        let (_, path, _) =
                            new.into_iter().chain(old).min_by_key(|link| link.0).expect("one is there");
                        return Err(mismatch(&path, ONLY_ONE));
                    }
                };
                if new.len != old.len {
                    return Err(other_length(&path, new.len, old.len));
                }
                match old.reference {
                    Some(Reference::Resident { .. }) if new.address != old.address => {
                        return Err(mismatch(&path, "the new value has another resident"));
                    }
                    None if new.is_absent != old.is_absent => return Err(mismatch(&path, ONLY_ONE)),
                    None if old.form == Form::Arena && new.room() != old.room() => {
                        return Err(mismatch(&path, "the new value's arena has another capacity"));
                    }
                    _ => {}
                }
                let device = old.locate(self.device.bounds, &path, &Trail::START)?;
                let drafted = new.locate(self.drafted.bounds, &path, &Trail::START)?;
                let slot = offset..offset + WORD * old.kept_words();
                record[slot.clone()].copy_from_slice(&held[slot]);
                match device.bytes() {
                    0 => {}
                    _ if old.form.is_device_only()
                        || !self.seen.insert((drafted.start(), device.start())) => {}
                    _ if device.ty.flat => {
                        leaves.push(Patch::new(device, old.form, records_in(self.image, &drafted)))
                    }
                    _ => {
                        next.push(Pair { drafted, device, form: old.form, path, rows: (new.rows, old.rows) })
                    }
                }
            }
        }
        patches.push(Patch::new(pair.device, pair.form, records));
        patches.append(&mut leaves);
        Ok(())
    }
}

/// The pointers in one record, with their offsets and paths.
fn links(
    ty: &Type,
    record: &[u8],
    counts: Counts,
    memory: &mut Memory,
    path: &FieldPath,
) -> BoxedResult<Vec<(usize, FieldPath, Link)>> {
    let mut links = Vec::new();
    let found = &mut |offset, trail: &Trail, link| {
        links.push((offset, path.along(trail), link));
        Ok(())
    };
    Search { memory, path: Some(path), found }.visit(ty, 0, &Source::new(record), counts)?;
    Ok(links)
}

pub fn other_length(path: &FieldPath, new: usize, held: usize) -> Error {
    mismatch(path, &format!("the new value has {new} element(s), the device {held}"))
}

pub fn mismatch(path: &FieldPath, difference: &str) -> Error {
    Error::field(
        path,
        format!("{difference}; `write` keeps every length, `edit` and `update` can change them"),
    )
}
