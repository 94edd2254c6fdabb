//! `Bytes` and `BytesMut`, as slices of `u8`. A read reuses their memory unless that is shared.

use std::mem;

use bytes::{Bytes, BytesMut};

use crate::types::sequence::{Sequence, sequence};
use crate::types::stored_as::rebuilt;

rebuilt!(
    [] Bytes as Vec<u8>,
    Vec::<u8>::MARSHAL_TYPE,
    path: At<[u8]>,
    pack: |bytes, slot, sink| <[u8]>::marshal_pack(bytes, slot, sink),
    take: |bytes, _| mem::take(bytes).into(),
    put: |bytes, items, _| {
        *bytes = items.into();
        Ok(())
    }
);

impl Sequence for BytesMut {
    type Item = u8;

    fn item_slices(&self) -> (&[u8], &[u8]) {
        (self, &[])
    }

    fn items_mut(&mut self) -> &mut [u8] {
        self
    }

    fn take_items(&mut self) -> Vec<u8> {
        mem::take(self).into()
    }

    fn put_items(&mut self, items: Vec<u8>) {
        *self = Bytes::from(items).into();
    }
}

sequence!(element [] BytesMut, u8);
