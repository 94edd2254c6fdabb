//! Changes an array's length: in the room that it has, or by moving it.

use std::ops::Range;

use super::overlay::{Fragment, Origin};
use super::trial::{Rows, Trial};
use crate::access::{Cursor, FollowedPointer, ImageBytes};
use crate::error::{Error, Result};
use crate::image::staged;
use crate::layout::{Bare, Extent, Form, LengthRule, LoneField, Pointer, Region, Span, WORD};

/// An array that must move to grow gets room for as much again up to this size, and for an eighth more beyond it. With more, a push to every array would take enough room for a repack, which drops it again.
const DOUBLED_BYTES: usize = 256;

pub const HAS_INNER_POINTERS: &str =
    "the value has `inner` pointers, which an edit could leave behind; use `update`";

/// Where an array's length is kept.
pub enum Length {
    AfterThePointer,
    Field {
        at: usize,
        width: usize,
    },
    /// In the NUL that ends the elements.
    Terminator,
}

/// The place of an array, with its spare room.
#[derive(Clone, Copy)]
struct Place {
    address: usize,
    /// All the elements that there is room for.
    region: Region,
}

impl Trial<'_> {
    /// The pointer to the array at `cursor` and its length, or why that cannot become `len`.
    pub fn length_of<'c>(
        &self,
        cursor: &'c Cursor,
        len: usize,
    ) -> Result<(&'c FollowedPointer, Length), &'static str> {
        let holder = cursor.holder.as_ref().filter(|_| cursor.form != Form::One);
        let holder = holder.ok_or("it is a range, a column or a fixed array, so it keeps its length")?;
        let length = match holder.pointer {
            _ if self.has_inner_pointers => Err(HAS_INNER_POINTERS),
            _ if cursor.form == Form::Scratch => {
                Err("a scratch array keeps its length; `set` the struct that holds it")
            }
            _ if cursor.is_a_count() => {
                Err("the lengths of other arrays depend on it; `set` the struct that holds it")
            }
            _ if holder.owner.is_some_and(|owner| owner.ty.is_builtin("NdArray")) => {
                Err("its length follows from its shape; `set` the whole array")
            }
            Pointer::Bare(Bare { length: LengthRule::Nul, .. }) => Ok(Length::Terminator),
            Pointer::Bare(bare) => count_field(holder, bare, len),
            _ => Ok(Length::AfterThePointer),
        };
        length.map(|length| (holder, length))
    }

    /// Gives the array at `cursor` these elements, in new room unless it has room of its own.
    pub fn replace(&mut self, cursor: &Cursor, rows: Rows) -> Result<()> {
        let (holder, length) = self.length_of(cursor, rows.len).map_err(|reason| cursor.refuse(reason))?;
        let (ty, own) = (cursor.region.ty, self.own_place(cursor, holder)?);
        let place = match (rows.origin, own) {
            (Origin::Image(at), _) if cursor.form == Form::Array && ty.size > 0 => {
                let place =
                    Place { address: self.bounds().address_of(at), region: Region::array(ty, at, rows.len) };
                self.forget(holder);
                self.finish(cursor, (holder, length), place, rows.len);
                return Ok(());
            }
            (_, Some(own)) if rows.len <= own.region.len => own,
            _ if rows.len == 0 && cursor.form != Form::Text => emptied(cursor, holder),
            _ => self.new_place(cursor, holder, rows.len)?,
        };
        self.put(place.region.rows(0..rows.len), rows)?;
        self.finish(cursor, (holder, length), place, rows.len);
        Ok(())
    }

    /// Replaces `range` of the array at `cursor` with `rows`, and returns the array's address.
    pub fn splice(&mut self, cursor: &Cursor, range: Range<usize>, rows: Rows) -> Result<usize> {
        self.rearrange(cursor, range, rows, |_, _| {})
    }

    pub fn swap_remove(&mut self, cursor: &Cursor, index: usize) -> Result<()> {
        let (old, last) = (cursor.region, cursor.region.len - 1);
        let fill_the_gap = |trial: &mut Self, new: Region| {
            if index < last {
                lines(old.rows(last..last + 1), new.rows(index..index + 1), |from, to| {
                    trial.overlay.copy(from, to)
                });
            }
        };
        self.rearrange(cursor, last..last + 1, Rows::NONE, fill_the_gap).map(drop)
    }

    /// As `splice`. `before_the_cut` gets the array's new place while the old elements can still be read.
    fn rearrange(
        &mut self,
        cursor: &Cursor,
        range: Range<usize>,
        rows: Rows,
        before_the_cut: impl FnOnce(&mut Self, Region),
    ) -> Result<usize> {
        let (old, end) = (cursor.region, range.start + rows.len);
        let len = (old.len - range.len())
            .checked_add(rows.len)
            .ok_or_else(|| cursor.refuse("its length would overflow"))?;
        let (holder, length) = self.length_of(cursor, len).map_err(|reason| cursor.refuse(reason))?;
        let has_moved = self.moved.contains(&holder.link.address);
        let is_shared = holder.link.is_shared && !has_moved;
        if len == old.len && cursor.overflow().is_none() {
            return Ok(holder.link.address);
        }
        if holder.link.is_shared && !old.ty.flat && len > rows.len {
            return Err(
                cursor.refuse("its elements hold pointers and are shared, so only `set` and `clear` apply")
            );
        }
        let unmoved =
            self.own_place(cursor, holder)?.unwrap_or(Place { address: holder.link.address, region: old });
        let tail = old.rows(range.end..old.len);
        let place = if is_shared && len == 0 && cursor.form != Form::Text {
            emptied(cursor, holder)
        } else if is_shared || len > unmoved.region.len {
            let spare = (len / 8).max(len.min(DOUBLED_BYTES / old.ty.size.max(1)));
            // Not a second time in a batch, since each exact move copies all that was pushed before.
            let is_exact = is_shared || (self.bounds().is_separate() && !has_moved);
            let new = self.new_place(cursor, holder, len.saturating_add(if is_exact { 0 } else { spare }))?;
            lines(old.rows(0..range.start), new.region.rows(0..range.start), |from, to| {
                self.overlay.copy(from, to)
            });
            lines(tail, new.region.rows(end..len), |from, to| self.overlay.copy(from, to));
            new
        } else {
            lines(tail, unmoved.region.rows(end..len), |from, to| self.overlay.shift(from, to));
            unmoved
        };
        before_the_cut(self, place.region);
        self.put(place.region.rows(range.start..end), rows)?;
        self.finish(cursor, (holder, length), place, len);
        Ok(place.address)
    }

    /// Writes `rows` to `region`, which has as many elements.
    pub fn put(&mut self, region: Region, rows: Rows) -> Result<()> {
        if !region.is_transposed() {
            self.overlay.write(region.start(), Fragment { bytes: region.bytes(), origin: rows.origin });
        } else if rows.len > 0 {
            let table = self.stage(&staged(&region, self.bytes_of(rows, region.bytes())?)).origin;
            for line in region.spans(0).into_iter().flat_map(Span::lines) {
                self.overlay
                    .write(line.image, Fragment { bytes: line.width, origin: table.after(line.host) });
            }
        }
        Ok(())
    }

    /// The array's place, if it is known to have that to itself: as a buffer or table, or because an edit has made it.
    fn own_place(&self, cursor: &Cursor, holder: &FollowedPointer) -> Result<Option<Place>> {
        let (ty, address) = (cursor.region.ty, holder.link.address);
        let room = match cursor.form {
            Form::Buffer | Form::Table => holder.link.room(),
            _ if ty.size == 0 || (holder.link.is_shared && !self.moved.contains(&address)) => {
                return Ok(None);
            }
            form => match self.sizes_of(address) {
                // Another length means that a kernel has been at it, and may use the rest for something else.
                Some((used, room)) if used == cursor.region.bytes() => {
                    (room - usize::from(form == Form::Text)) / ty.size
                }
                _ => return Ok(None),
            },
        };
        let region = self.bounds().locate(ty, address, room, (cursor.form == Form::Table).then_some(room));
        Ok(Some(Place { address, region: region.map_err(|reason| Error::data(&cursor.path, reason))? })
            .filter(|_| room > 0 || cursor.form == Form::Buffer))
    }

    fn sizes_of(&self, address: usize) -> Option<(usize, usize)> {
        self.arrays
            .get(&address)
            .copied()
            .unwrap_or_else(|| self.store.edit_space.arrays.get(&address).copied())
    }

    fn forget(&mut self, holder: &FollowedPointer) {
        if self.sizes_of(holder.link.address).is_some() {
            self.arrays.insert(holder.link.address, None);
        }
    }

    /// New room for at least `len` elements of the array at `cursor`.
    fn new_place(&mut self, cursor: &Cursor, holder: &FollowedPointer, len: usize) -> Result<Place> {
        let (ty, form) = (cursor.region.ty, cursor.form);
        let extent = Extent::of(ty, len, form);
        let at = self.room.take(extent)?;
        if ty.size == 0 {
            self.room.memory.add_empty_elements(len.saturating_sub(cursor.region.len));
        }
        self.forget(holder);
        let region = Region::new(ty, at, extent.rows, (form == Form::Table).then_some(extent.rows));
        let address = self.bounds().address_of(at);
        self.moved.insert(address);
        Ok(Place { address, region })
    }

    /// Has the pointer lead to `len` elements at `place`.
    fn finish(
        &mut self,
        cursor: &Cursor,
        (holder, length): (&FollowedPointer, Length),
        place: Place,
        len: usize,
    ) {
        let (Place { address, region }, is_text) = (place, cursor.form == Form::Text);
        let words = [address, len, region.len];
        self.write(holder.slot.start(), &bytemuck::bytes_of(&words)[..holder.slot.bytes()]);
        if let Length::Field { at, width } = length {
            self.write(at, &len.to_le_bytes()[..width]);
        }
        if is_text {
            self.write(region.start() + len, &[0]);
        }
        let is_own = address != holder.link.address
            || self.sizes_of(address).is_some_and(|(used, _)| used == cursor.region.bytes());
        let has_spare = region.len > len || self.sizes_of(address).is_some();
        if holder.slot.bytes() < 3 * WORD && is_own && has_spare && region.bytes() > 0 {
            self.arrays.insert(address, Some((len * region.ty.size, region.bytes() + usize::from(is_text))));
        }
    }
}

/// The place for an array that gets no elements. A shared one is null, so that it is not taken for its old target.
fn emptied(cursor: &Cursor, holder: &FollowedPointer) -> Place {
    Place {
        address: if holder.link.is_shared { 0 } else { holder.link.address },
        region: cursor.region.rows(0..0),
    }
}

/// The field that holds a bare pointer's length, if it can be set to `len` without changing another's.
fn count_field(holder: &FollowedPointer, bare: Bare, len: usize) -> Result<Length, &'static str> {
    const SHARED: &str = "its length is not a field of its own; `set` the struct that holds it";
    let (LengthRule::Count(count), Some(owner)) = (bare.length, holder.owner) else { return Err(SHARED) };
    let members = owner.ty.members();
    let LoneField { offset, width, limit } = count.lone_field(members).ok_or(SHARED)?;
    let users = members.iter().filter(|member| member.ty.length_sources(members).contains(&count.reads[0]));
    if users.count() > 1 || holder.link.target.bare_pointer().is_some() {
        return Err(SHARED);
    }
    (len <= limit)
        .then(|| Length::Field { at: owner.position_of(offset), width })
        .ok_or("its count field cannot hold its new length")
}

/// Gives `copy` each column of `from`, and where that starts in `to`.
fn lines(from: Region, to: Region, mut copy: impl FnMut(Range<usize>, usize)) {
    if from.is_transposed() && from.len > 0 {
        from.footprint().zip(to.footprint()).for_each(|(from, to)| copy(from, to.start));
    } else {
        copy(from.start()..from.start() + from.bytes(), to.start());
    }
}
