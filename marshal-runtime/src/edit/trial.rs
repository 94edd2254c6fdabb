//! One try at a batch, on an overlay, with the bytes that have been fetched so far.

use rustc_hash::{FxHashMap, FxHashSet};

use super::keyed::Key;
use super::overlay::{Fragment, Origin, Overlay};
use super::room::Room;
use crate::access::{Cursor, ImageBytes, LineCache, Store};
use crate::error::{Error, Result, Step};
use crate::layout::{Bounds, Form, Reach, Region, WORD};

/// New elements, as a plain array.
#[derive(Clone, Copy)]
pub struct Rows {
    pub origin: Origin,
    pub len: usize,
    pub is_flat: bool,
}

impl Rows {
    pub const NONE: Self = Self { origin: Origin::Staged(0), len: 0, is_flat: false };
}

pub enum Action {
    Set(Rows),
    Extend(Rows),
    Insert(usize, Rows),
    Remove(usize),
    SwapRemove(usize),
    Truncate(usize),
    /// With the whole entry.
    InsertKey(Key, Rows),
    RemoveKey(Key),
    /// The entries of an `IndexMap`, and their indices in the order of the keys.
    SetIndexed(Rows, Rows),
}

pub struct Trial<'a> {
    pub store: &'a Store,
    pub room: Room,
    pub overlay: Overlay,
    staged: &'a mut Vec<u8>,
    pub cache: &'a LineCache,
    /// Changes to `EditSpace::arrays`.
    pub arrays: FxHashMap<usize, Option<(usize, usize)>>,
    /// The addresses that this trial has given to arrays. No kernel can have shared those yet.
    pub moved: FxHashSet<usize>,
    /// Where the entries of each edited map were before the batch, by their present address.
    pub sorted: FxHashMap<usize, Region>,
    pub has_inner_pointers: bool,
}

impl ImageBytes for Trial<'_> {
    fn bounds(&self) -> &Bounds {
        self.room.bounds()
    }

    fn read(&self, at: usize, mut into: &mut [u8]) -> Result<()> {
        let mut outcome = Ok(());
        for Fragment { bytes, origin } in self.overlay.pieces(at..at + into.len()) {
            let part = into.split_off_mut(..bytes).expect("the pieces make up the range");
            match origin {
                Origin::Staged(from) => part.copy_from_slice(&self.staged[from..][..bytes]),
                Origin::Image(from) => outcome = outcome.and(self.cache.read(from, part)),
            }
        }
        outcome
    }
}

impl<'a> Trial<'a> {
    pub fn new(
        store: &'a Store,
        room: Room,
        overlay: Overlay,
        staged: &'a mut Vec<u8>,
        cache: &'a LineCache,
    ) -> Self {
        let ((arrays, moved, sorted), Reach { has_inner_pointers, .. }) =
            (Default::default(), Reach::of(store.root));
        Self { store, room, overlay, staged, cache, arrays, moved, sorted, has_inner_pointers }
    }

    /// Makes one edit of the field at `cursor`.
    pub fn make(&mut self, cursor: &Cursor, action: &mut Action) -> Result<()> {
        let len = cursor.region.len;
        if cursor.has_keys() {
            return Err(cursor.refuse("a key cannot change in place; `remove` it and `insert` the new one"));
        }
        if let Some(overflow) = cursor.overflow()
            && !matches!(action, Action::Set(_) | Action::Truncate(_))
        {
            return Err(Error::overflow(vec![overflow]));
        }
        match *action {
            Action::Set(rows) if rows.len == len && self.length_of(cursor, len).is_err() => {
                self.overwrite(cursor, rows)
            }
            Action::Set(rows) => self.replace(cursor, rows),
            Action::Extend(rows) => self.splice(cursor, len..len, rows).map(drop),
            Action::Insert(index, rows) => {
                self.check_index(cursor, index, len + 1)?;
                self.splice(cursor, index..index, rows).map(drop)
            }
            Action::Remove(index) => {
                self.check_index(cursor, index, len)?;
                let width = if cursor.form == Form::Text {
                    self.byte(cursor, index)?.leading_ones().max(1)
                } else {
                    1
                };
                self.splice(cursor, index..len.min(index + width as usize), Rows::NONE).map(drop)
            }
            Action::SwapRemove(index) => {
                self.check_index(cursor, index, len)?;
                self.swap_remove(cursor, index)
            }
            Action::Truncate(kept) if kept < len => {
                self.check_index(cursor, kept, len)?;
                self.splice(cursor, kept..len, Rows::NONE).map(drop)
            }
            // It forgets an overflow too, as a kernel's `clear` does.
            Action::Truncate(_) if cursor.overflow().is_some() => {
                self.splice(cursor, len..len, Rows::NONE).map(drop)
            }
            Action::Truncate(_) => Ok(()),
            Action::InsertKey(ref mut key, entry) => self.insert_key(cursor, key, entry),
            Action::SetIndexed(entries, by_key) => {
                let indices = self.indices_of(cursor)?.expect("only the path to an indexed map offers this");
                self.make(cursor, &mut Action::Set(entries))?;
                self.make(&indices, &mut Action::Set(by_key))
            }
            Action::RemoveKey(ref mut key) => self.remove_key(cursor, key),
        }
    }

    fn byte(&self, cursor: &Cursor, index: usize) -> Result<u8> {
        let mut byte = [0];
        self.read(cursor.region.start() + index, &mut byte).map(|()| byte[0])
    }

    fn check_index(&self, cursor: &Cursor, index: usize, end: usize) -> Result<()> {
        let len = cursor.region.len;
        let reason = if index >= end {
            format!("it is out of range; the device has {len} element(s) there")
        } else if cursor.form == Form::Text
            && (1..len).contains(&index)
            && self.byte(cursor, index)?.leading_ones() == 1
        {
            "it is in the middle of a character".to_owned()
        } else {
            return Ok(());
        };
        let mut path = cursor.path.clone();
        path.push(Step::Index(index));
        Err(Error::field(&path, reason))
    }

    /// Writes `rows` over as many elements at `cursor`.
    fn overwrite(&mut self, cursor: &Cursor, rows: Rows) -> Result<()> {
        let region = cursor.region;
        if rows.is_flat && !region.ty.flat {
            return Err(cursor
                .refuse("it is a bare pointer; go on to its elements, or `set` the struct that holds it"));
        }
        if self.has_inner_pointers && !region.ty.flat {
            return Err(cursor.refuse(super::array::HAS_INNER_POINTERS));
        }
        if let Some(difference) = cursor.changed_length(|| self.bytes_of(rows, region.bytes()), self)? {
            return Err(
                cursor.refuse(format!("{difference}; edit the array, or `set` the struct that holds it"))
            );
        }
        self.put(region, rows)
    }

    pub fn bytes_of(&self, rows: Rows, bytes: usize) -> Result<Vec<u8>> {
        match rows.origin {
            Origin::Staged(from) => Ok(self.staged[from..][..bytes].to_vec()),
            Origin::Image(from) => {
                let mut records = vec![0; bytes];
                self.cache.read(from, &mut records).map(|()| records)
            }
        }
    }

    pub fn stage(&mut self, bytes: &[u8]) -> Fragment {
        let start = self.staged.len().next_multiple_of(WORD);
        self.staged.resize(start, 0);
        self.staged.extend_from_slice(bytes);
        Fragment { bytes: bytes.len(), origin: Origin::Staged(start) }
    }

    pub fn write(&mut self, at: usize, bytes: &[u8]) {
        let piece = self.stage(bytes);
        self.overlay.write(at, piece);
    }
}
