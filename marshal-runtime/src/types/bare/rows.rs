//! `rows(...)`: the elements of a `T**`, which are bare pointers themselves.

use std::marker::PhantomData;

use super::counted::Elements;
use super::length::HostRows;
use super::path::RowsPath;
use super::wrappers::pack_present;
use super::{BarePointer, HostCounts, Lent};
use crate::error::{BoxedResult, Step, Trail};
use crate::image::pack::Items;
use crate::image::unpack::{Continuation, Reader};
use crate::image::{Counts, RowLengths, Sink, Slot, Source};
use crate::layout::{Region, Type};

/// Elements that are each stored as `Scheme` says.
pub struct Rows<Scheme>(PhantomData<fn(Scheme)>);

// SAFETY: `P` is a `BarePointer`.
unsafe impl<P: BarePointer<Scheme>, Scheme> Elements<P> for Rows<Scheme> {
    type Shape = P::Shape;
    type Path = RowsPath<P::Address, P::Path>;
    type Stored = P::Address;

    fn ty() -> &'static Type {
        P::TYPE
    }

    unsafe fn items<'v, const NEVER_NULL: bool>(
        rows: &'v [P],
        host: HostRows,
    ) -> Result<impl Items<'v> + use<'v, P, Scheme, NEVER_NULL>, String>
    where
        Self: 'v,
    {
        let lengths = if rows.is_empty() { RowLengths::NONE } else { host(rows.len())? };
        Ok(Outgoing::<P, Scheme, NEVER_NULL> { rows: Lent(rows), lengths, scheme: PhantomData })
    }

    unsafe fn follow<'v>(
        (region, rows): (Region, &'v mut [P]),
        host: HostRows,
        device: Counts,
        source: &Source,
        reader: &mut Reader<'v, '_>,
    ) -> BoxedResult
    where
        Self: 'v,
    {
        if rows.is_empty() {
            return Ok(());
        }
        let host = host(rows.len()).map_err(|reason| reader.refuse(source, reason))?;
        let rows = Lent(rows);
        reader.follow_rows(source, region, device, move |device| Incoming::<P, Scheme> {
            rows,
            first: 0,
            host,
            device,
            scheme: PhantomData,
        })
    }
}

/// Rows to be packed. Only `items` makes one, whose caller vouches for [`BarePointer::pack`] of each row.
struct Outgoing<'v, P, Scheme, const NEVER_NULL: bool> {
    rows: Lent<&'v [P]>,
    lengths: RowLengths,
    scheme: PhantomData<fn(Scheme)>,
}

impl<'v, P: BarePointer<Scheme>, Scheme: 'v, const NEVER_NULL: bool> Items<'v>
    for Outgoing<'v, P, Scheme, NEVER_NULL>
{
    const TYPE: &'static Type = P::TYPE;

    fn len(&self) -> usize {
        self.rows.0.len()
    }

    fn address(&self) -> usize {
        self.rows.0.as_ptr().addr()
    }

    fn host_bytes(&self) -> usize {
        size_of_val(self.rows.0)
    }

    #[inline]
    fn pack<S: Sink<'v>>(&self, row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        let host = HostCounts { count: self.lengths.of(row), rows: &|_| Ok(self.lengths.inner()) };
        let row = &self.rows.0[row];
        // SAFETY: the caller of `items` has vouched for every row with these lengths.
        unsafe {
            if NEVER_NULL { pack_present(row, host, slot, sink) } else { P::pack(row, host, slot, sink) }
        }
    }
}

/// Rows to be read into. They come from `follow`, whose caller vouches for [`BarePointer::unpack`] of each.
struct Incoming<'v, P, Scheme> {
    rows: Lent<&'v mut [P]>,
    /// The index of `rows[0]` in the whole table.
    first: usize,
    host: RowLengths,
    device: RowLengths,
    scheme: PhantomData<fn(Scheme)>,
}

impl<'v, P: BarePointer<Scheme>, Scheme: 'v> Continuation<'v> for Incoming<'v, P, Scheme> {
    fn split_front(&mut self, count: usize) -> Option<Self> {
        let (rows, first) = (Lent(self.rows.0.split_off_mut(..count)?), self.first);
        self.first += count;
        Some(Self { rows, first, host: self.host.clone(), device: self.device.clone(), scheme: PhantomData })
    }

    fn resume(self, table: &Trail, bytes: &[u8], reader: &mut Reader<'v, '_>) -> BoxedResult {
        let rows = self.rows.0.iter_mut().zip(bytes.chunks_exact(P::TYPE.size));
        for (index, (row, bytes)) in (self.first..).zip(rows) {
            let source = Source { bytes, trail: table.then(Some(Step::Index(index))) };
            let host = HostCounts { count: self.host.of(index), rows: &|_| Ok(self.host.inner()) };
            // SAFETY: the caller of `follow` has vouched for every row with the host's lengths.
            unsafe { P::unpack(row, host, Counts::Row(&self.device, index), &source, reader) }?;
        }
        Ok(())
    }
}
