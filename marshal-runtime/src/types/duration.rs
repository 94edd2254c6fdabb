//! `Duration`: whole seconds and nanoseconds.

use std::time::Duration;

use super::record::builtin;
use super::stored_as::copied;
use crate::layout::Member;

const NANOS_PER_SECOND: u32 = 1_000_000_000;

copied!(
    Duration as (u64, u32),
    Type::record(
        builtin!("Duration"),
        &Member::place([Member::new("secs", None, u64::MARSHAL_TYPE), Member::new("nanos", None, u32::MARSHAL_TYPE)]),
        1,
    ),
    plain: false,
    zero: false,
    to: |duration: &Duration| (duration.as_secs(), duration.subsec_nanos()),
    from: |(secs, nanos)| match nanos {
        ..NANOS_PER_SECOND => Ok(Duration::new(secs, nanos)),
        _ => Err(format!("its `nanos` is {nanos}, which is a second or more")),
    }
);
