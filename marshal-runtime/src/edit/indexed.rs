//! Edits an `IndexMap` or `IndexSet`: entries in their own order, beside their indices in the order of the keys.

use super::keyed::{Key, bisect};
use super::trial::{Rows, Trial};
use crate::access::{Cursor, ImageBytes};
use crate::error::{Error, Result};
use crate::image::route::Turn;
use crate::layout::{Form, WORD};

impl Trial<'_> {
    /// The indices that go with `entries`, if those are a whole indexed map's.
    pub fn indices_of(&self, entries: &Cursor) -> Result<Option<Cursor>> {
        let owner = entries.holder.as_ref().and_then(|holder| holder.owner);
        let Some(map) =
            owner.filter(|owner| owner.ty.is_builtin("IndexMap") || owner.ty.is_builtin("IndexSet"))
        else {
            return Ok(None);
        };
        let mut indices = Cursor::new(map, Form::One);
        indices.path = entries.path.clone();
        indices.follow(&[Turn::Member(1)], self).map(|()| Some(indices))
    }

    pub fn insert_indexed(&mut self, [entries, indices]: [&Cursor; 2], key: &Key, entry: Rows) -> Result<()> {
        match self.search_indexed([entries, indices], key)? {
            Ok((_, index)) => self.replace_value(entries, index, entry),
            Err(rank) => {
                let len = entries.region.len;
                let index = Rows { origin: self.stage(&len.to_le_bytes()).origin, len: 1, is_flat: true };
                self.splice(entries, len..len, entry)?;
                self.splice(indices, rank..rank, index).map(drop)
            }
        }
    }

    /// The later entries move down, so all indices are rewritten.
    pub fn remove_indexed(&mut self, [entries, indices]: [&Cursor; 2], key: &Key) -> Result<()> {
        let Ok((rank, index)) = self.search_indexed([entries, indices], key)? else { return Ok(()) };
        if index + 1 < entries.region.len {
            let mut all: Vec<usize> = bytemuck::pod_collect_to_vec(&self.staged(&indices.region)?);
            all.iter_mut().for_each(|later| *later -= usize::from(*later > index));
            self.write(indices.region.start(), bytemuck::cast_slice(&all));
        }
        self.splice(entries, index..index + 1, Rows::NONE)?;
        self.splice(indices, rank..rank + 1, Rows::NONE).map(drop)
    }

    /// The key's rank and its entry's index, or else the rank that it would get.
    fn search_indexed(
        &self,
        [entries, indices]: [&Cursor; 2],
        key: &Key,
    ) -> Result<Result<(usize, usize), usize>> {
        let index_at = |rank: usize| {
            let mut word = [0; WORD];
            self.read(indices.region.start() + rank * WORD, &mut word)?;
            let index = Some(usize::from_le_bytes(word)).filter(|&index| index < entries.region.len);
            index.ok_or_else(|| Error::data(&indices.path, "it has an index that is out of range"))
        };
        let compare = |rank| {
            (key.compare)(
                self,
                entries.region.start() + index_at(rank)? * entries.region.ty.size,
                &entries.path,
            )
        };
        let mut left = 0..indices.region.len;
        Ok(if bisect(&mut left, &compare)? {
            Ok((left.start, index_at(left.start)?))
        } else {
            Err(left.start)
        })
    }
}
