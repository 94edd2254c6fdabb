//! `Uuid`: its sixteen bytes.

use uuid::Uuid;

use crate::layout::Member;
use crate::types::record::builtin;
use crate::types::stored_as::copied;

copied!(
    Uuid as [u8; 16],
    Type::record(builtin!("Uuid"), &[Member::new("bytes", None, <[u8; 16]>::MARSHAL_TYPE)], 1),
    plain: true,
    zero: true,
    to: |uuid: &Uuid| uuid.into_bytes(),
    from: |bytes| Ok(Uuid::from_bytes(bytes))
);
