//! The edits that have been asked for, with their new elements packed, and their way to the device.

use std::ops::Range;

use super::overlay::{Fragment, Origin, Overlay};
use super::room::Room;
use super::trial::{Action, Rows, Trial};
use crate::access::{Attachments, Cursor, LineCache, Store, path_of};
use crate::error::{Error, Result};
use crate::image::pack::{Items, Outside, Plan, pack_small};
use crate::image::route::Turn;
use crate::layout::{Extent, Reach, Span, WORD};
use crate::stack;
use crate::transfer::{self, Moves, scratch};

/// New elements of up to this size wait on the host, to cross the bus together. Larger ones are uploaded at once.
const STAGED_BYTES: usize = 64 << 10;

pub struct Batch {
    room: Room,
    /// Has what the new elements point to, in its room.
    overlay: Overlay,
    staged: Vec<u8>,
    residents: Attachments,
    /// The turns of all routes, and each edit with those of its own.
    turns: Vec<Turn>,
    edits: Vec<(Range<usize>, Action)>,
}

impl Batch {
    pub fn new(store: &Store) -> Result<Self> {
        let (staged, residents, turns, edits) = Default::default();
        Ok(Self { room: Room::of(store)?, overlay: Overlay::new(), staged, residents, turns, edits })
    }

    pub fn add_route(&mut self, turns: &[Turn]) -> Range<usize> {
        self.turns.extend_from_slice(turns);
        self.turns.len() - turns.len()..self.turns.len()
    }

    pub fn add(&mut self, route: Range<usize>, action: Action) {
        self.edits.push((route, action));
    }

    /// Packs `items` for the field at `route`, and gives what they point to its room.
    pub fn pack<'v, I: Items<'v> + Clone>(
        &mut self,
        store: &Store,
        route: Range<usize>,
        items: I,
    ) -> Result<Rows> {
        let start = self.staged.len().next_multiple_of(WORD);
        self.staged.resize(start, 0);
        let rows = Rows { origin: Origin::Staged(start), len: items.len(), is_flat: I::TYPE.flat };
        stack::for_upload(I::TYPE, move || {
            if let Some(has_targets) = pack_small(&items, &mut self.staged, self.room.free_addresses()) {
                if has_targets {
                    // The elements themselves go along unused, so that one piece covers consecutive edits.
                    self.staged.resize(self.staged.len().next_multiple_of(WORD), 0);
                    let bytes = self.staged.len() - start;
                    let at = self.room.take(Extent { rows: 0, bytes, align: WORD })?;
                    self.overlay.write_on(at, Fragment { bytes, origin: rows.origin });
                }
                return Ok(rows);
            }
            let (device, path) = (&store.device, path_of(store.root, &self.turns[route.clone()]));
            let mut plan = Plan::new(items.clone(), &path, device.split_limits, &device.ring.workers)?;
            plan.referents.outside = Outside::Refused;
            let origin = self.place(store, &plan, Reach::of(I::TYPE).align).map_err(|error| match error {
                // Packing keeps only the last step of a path.
                Error::InvalidValue { path: tail, reason } if tail.starts_with("(...)") => {
                    Error::InvalidValue {
                        path: format!("{path}.{tail}").trim_start_matches('.').to_owned(),
                        reason,
                    }
                }
                error => error,
            })?;
            Ok(Rows { origin, ..rows })
        })
    }

    /// Puts the image of `plan` in new room, and tells where its root's elements are.
    fn place(&mut self, store: &Store, plan: &Plan, align: usize) -> Result<Origin> {
        self.residents.add_all(&store.device, plan)?;
        let (at, memory) = self.room.take_for(plan, align)?;
        if plan.size > STAGED_BYTES || memory.bounds().is_separate() {
            transfer::upload(store.device.bus(), &memory, plan)?;
            return scratch::clear(&memory, &plan.map(memory.bounds())).map(|()| Origin::Image(at));
        }
        let start = self.staged.len();
        self.staged.extend(plan.to_vec(memory.bounds())?);
        self.staged.resize(start + plan.size, 0);
        self.overlay.write_on(at, Fragment { bytes: plan.size, origin: Origin::Staged(start) });
        Ok(Origin::Staged(start))
    }

    pub fn commit(mut self, store: &mut Store) -> Result<()> {
        let (bus, packed_bytes) = (store.device.bus(), self.staged.len());
        let (mut cache, mut cursor) = (LineCache::default(), Cursor::at_root(store.root));
        let Trial { room, overlay, arrays, .. } = loop {
            self.staged.truncate(packed_bytes);
            let mut trial =
                Trial::new(store, self.room.clone(), self.overlay.clone(), &mut self.staged, &cache);
            // The turns that the last edit could not get past. The next often starts with the same.
            let mut blocked = None;
            for (route, action) in &mut self.edits {
                let turns = &self.turns[route.clone()];
                if blocked.is_some_and(|blocked| turns.starts_with(blocked)) {
                    continue;
                }
                cursor.restart(store.root);
                let found = cursor.follow(turns, &trial);
                blocked = found.is_err().then(|| &turns[..cursor.turns]);
                let made = found.and_then(|()| trial.make(&cursor, action));
                // After a miss, the later edits are tried only to learn what else to fetch.
                if !cache.has_missed() {
                    made?;
                }
            }
            if !cache.has_missed() {
                break trial;
            }
            let memory = trial.room.memory;
            cache.fetch(bus, &memory)?;
        };
        if let Err(error) = bus.scatter(&room.memory, &self.staged, moves(&overlay, &self.room)) {
            store.map.take_if(|_| room.memory.take_written());
            return Err(error);
        }

        let map = store.map.as_mut().expect("the batch has started from it");
        map.bounds = room.bounds().clone();
        if std::mem::replace(&mut map.edited_bytes, room.edited_bytes) != room.edited_bytes {
            store.memory = room.memory;
        }
        store.edit_space.free = room.free;
        store.edit_space.resident_bytes += store.residents.merge(self.residents);
        for (address, sizes) in arrays {
            _ = match sizes {
                Some(sizes) => store.edit_space.arrays.insert(address, sizes),
                None => store.edit_space.arrays.remove(&address),
            };
        }
        Ok(())
    }
}

/// The copies that make the device hold `overlay`. `before` is the room before any array was moved.
fn moves(overlay: &Overlay, before: &Room) -> Moves {
    let mut moves = Moves::default();
    for (at, Fragment { bytes, origin }) in overlay.changes() {
        let is_relocated =
            |from| before.is_unused(at..at + bytes) && !before.overlaps_unused(from..from + bytes);
        let (lines, from) = match origin {
            Origin::Staged(from) => (&mut moves.uploaded, from),
            Origin::Image(from) if is_relocated(from) => (&mut moves.relocated, from),
            Origin::Image(from) => (&mut moves.shifted, from),
        };
        Span::append(lines, at..at + bytes, from);
    }
    moves
}
