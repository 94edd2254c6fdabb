//! Writes a host value over a field, in the places that the field's pointers lead to now.

use std::ops::Range;

use super::download::{Scope, joined};
use super::ring::{Load, Ring};
use crate::backend::Allocation;
use crate::error::{Error, FieldPath, Result};
use crate::image::{Bounds, Element, Link, Plan, pack_flat, records_in, staged, unstaged};
use crate::layout::{Form, Region, Span, WORD};

/// `items` are as many as `region` has. Nothing is written unless all lengths inside them agree too.
pub fn overwrite<T: Element>(
    ring: &Ring,
    memory: &Allocation,
    bounds: Bounds,
    (region, form, path): (Region, Form, &FieldPath),
    items: &[T],
) -> Result<()> {
    if region.bytes() == 0 {
        return Ok(());
    }
    if T::DEVICE_TYPE.flat {
        return send_flat(ring, memory, region, items);
    }
    // The draft holds the field's own records as an array, even if the device has them as columns.
    let plan = Plan::new(items, if form == Form::Table { Form::Array } else { form }, path, &ring.crew)?;
    let draft =
        Draft { bounds: Bounds { base: plan.align, size: plan.size }, image: plan.to_vec(plan.align)? };
    let mut wave = vec![Pair {
        drafted: Region::array(region.ty, 0, region.len),
        device: region,
        form,
        path: path.clone(),
    }];
    let mut patches = Vec::new();
    while !wave.is_empty() {
        let mut next = Vec::new();
        for (pair, held) in fetch_records(ring, memory, wave)? {
            draft.compare(pair, &held, &bounds, &mut patches, &mut next)?;
        }
        wave = next;
    }
    // The field's own bytes can have another field's right beside them, so they are never padded.
    patches[0].padded_end = 0;
    send_patches(ring, memory, patches)
}

fn send_flat<T: Element>(ring: &Ring, memory: &Allocation, region: Region, items: &[T]) -> Result<()> {
    let rows = (Ring::LARGEST_LOAD / region.ty.size).max(1);
    let loads = items.chunks(rows).zip((0..).step_by(rows)).map(|(items, first)| {
        let region = region.rows(first..first + items.len());
        Load { spans: region.spans(0), job: (region, items) }
    });
    ring.send(memory, loads.collect(), |(region, items), buffer| {
        pack_flat(items, buffer);
        if region.is_transposed() {
            let table = staged(&region, buffer.to_vec());
            buffer.copy_from_slice(&table);
        }
        Ok(())
    })
}

/// The new value as an image of its own, at a made-up address.
struct Draft {
    bounds: Bounds,
    image: Vec<u8>,
}

/// The same pointer-holding elements in the draft and on the device.
struct Pair {
    drafted: Region,
    device: Region,
    form: Form,
    path: FieldPath,
}

struct Patch {
    region: Region,
    records: Vec<u8>,
    /// Where the next target starts if nothing has moved.
    padded_end: usize,
}

impl Patch {
    fn new(region: Region, form: Form, records: Vec<u8>) -> Self {
        let padded_end = (region.hull().end + usize::from(form == Form::Text)).next_multiple_of(WORD);
        Self { region, records, padded_end }
    }
}

impl Draft {
    /// Makes the patch for `pair`: the draft's bytes, with the pointers that the device has `held`.
    fn compare(
        &self,
        pair: Pair,
        held: &[u8],
        bounds: &Bounds,
        patches: &mut Vec<Patch>,
        next: &mut Vec<Pair>,
    ) -> Result<()> {
        let mut records = records_in(&self.image, &pair.drafted);
        let links = |records| Link::all(pair.device.ty, pair.form, records, &pair.path);
        let (mut new, mut old) = (links(&records)?.into_iter(), links(held)?.into_iter());
        let mut leaves = Vec::new();
        loop {
            let ((offset, path, new), old) = match (new.next(), old.next()) {
                (None, None) => break,
                (Some(new), Some(old)) if (new.0, &new.1) == (old.0, &old.1) => (new, old.2),
                (new, old) => {
                    let (_, path, _) =
                        new.into_iter().chain(old).min_by_key(|link| link.0).expect("one is there");
                    return Err(mismatch(&path, "only one of the new value and the device has this pointer"));
                }
            };
            if new.len != old.len {
                return Err(other_length(&path, new.len, old.len));
            }
            let device = old.locate(bounds).map_err(|reason| Error::data(&path, reason))?;
            let drafted = new.locate(&self.bounds).expect("packing makes valid pointers");
            let slot = offset..offset + WORD * if old.form == Form::Table { 3 } else { 1 };
            records[slot.clone()].copy_from_slice(&held[slot]);
            match device.bytes() {
                0 => {}
                _ if device.ty.flat => {
                    leaves.push(Patch::new(device, old.form, records_in(&self.image, &drafted)))
                }
                _ => next.push(Pair { drafted, device, form: old.form, path }),
            }
        }
        patches.push(Patch::new(pair.device, pair.form, records));
        patches.append(&mut leaves);
        Ok(())
    }
}

pub fn other_length(path: &FieldPath, new: usize, held: usize) -> Error {
    mismatch(path, &format!("the new value has {new} element(s), the device {held}"))
}

fn mismatch(path: &FieldPath, difference: &str) -> Error {
    Error::field(path, format!("{difference}; `write` keeps every length, `update` can change them"))
}

/// Gathers `items` into as few copies as `join` allows. A table's rows always go alone.
fn group<T>(
    mut items: Vec<T>,
    region: impl Fn(&T) -> Region,
    join: impl Fn(&Range<usize>, &T, &T) -> Option<Range<usize>>,
) -> Vec<Load<(usize, Vec<T>)>> {
    items.sort_by_key(|item| region(item).start());
    let mut groups: Vec<(Range<usize>, Vec<T>)> = Vec::new();
    for item in items {
        if let Some((range, members)) = groups.last_mut()
            && let Some(last) =
                members.last().filter(|last| !region(last).is_transposed() && !region(&item).is_transposed())
            && let Some(wider) = join(range, last, &item).filter(|wider| wider.len() <= Ring::LARGEST_LOAD)
        {
            *range = wider;
            members.push(item);
        } else {
            groups.push((region(&item).hull(), vec![item]));
        }
    }
    let load = |(range, members): (Range<usize>, Vec<T>)| {
        let first = region(&members[0]);
        let spans = if first.is_transposed() { first.spans(0) } else { vec![Span::line(range, 0)] };
        Load { spans, job: (first.start(), members) }
    };
    groups.into_iter().map(load).collect()
}

fn fetch_records(ring: &Ring, memory: &Allocation, pairs: Vec<Pair>) -> Result<Vec<(Pair, Vec<u8>)>> {
    let loads = group(
        pairs,
        |pair| pair.device,
        |range, _, pair| joined(range, &pair.device.hull(), Scope::Field.widest_gap()),
    );
    let fetched = ring.fetch(memory, loads, |(start, pairs), bytes| {
        let with_records = |pair: Pair| {
            let records =
                unstaged(&pair.device, &bytes[pair.device.start() - start..][..pair.device.bytes()]);
            (pair, records)
        };
        Ok(pairs.into_iter().map(with_records).collect::<Vec<_>>())
    })?;
    Ok(fetched.into_iter().flatten().collect())
}

/// Neighbours go in one copy. The few bytes between them are read first, in case a kernel has put them to use.
fn send_patches(ring: &Ring, memory: &Allocation, patches: Vec<Patch>) -> Result<()> {
    let loads = group(
        patches,
        |patch| patch.region,
        |range, last, patch| {
            (last.padded_end == patch.region.start()).then(|| range.start..patch.region.hull().end)
        },
    );
    let loads = loads.into_iter().map(|load| Load { job: (load.spans.clone(), load.job), spans: load.spans });
    ring.send(memory, loads.collect(), |(spans, (start, patches)), buffer| {
        if patches.iter().map(|patch| patch.records.len()).sum::<usize>() < buffer.len() {
            memory.read(&spans, buffer)?;
        }
        for Patch { region, records, .. } in patches {
            buffer[region.start() - start..][..region.bytes()].copy_from_slice(&staged(&region, records));
        }
        Ok(())
    })
}
