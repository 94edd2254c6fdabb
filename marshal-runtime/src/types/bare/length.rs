//! The values of `len` expressions, on the host and on the device.

use std::any::type_name;
use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};

use super::Array;
use crate::image::shape::PointerFree;
use crate::image::unpack::unpack_flat;
use crate::image::{RowLengths, in_rows};
use crate::layout::Member;

/// The type of a `len` or `capacity` expression.
#[diagnostic::on_unimplemented(message = "a `len` or `capacity` must be an integer, not `{Self}`")]
pub trait Length: Copy + Display + TryInto<usize> + TryFrom<usize> {
    #[inline(always)]
    fn elements(self) -> Result<usize, String> {
        self.try_into().map_err(|_| format!("its count is {self}, which is not a length"))
    }
}

macro_rules! lengths {
    ($($integer:ty)*) => { $(impl Length for $integer {})* };
}

lengths!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

/// What the host's fields say about a pointer.
#[derive(Clone, Copy)]
pub struct HostCounts<'a, L> {
    /// The pointer's length, unless it has a terminator.
    pub count: L,
    pub rows: HostRows<'a>,
}

/// Computes the lengths of a pointer's rows from their number. It is a closure because that number can be
/// trusted only once the table has been checked.
pub type HostRows<'a> = &'a dyn Fn(usize) -> Result<RowLengths, String>;

impl HostCounts<'static, usize> {
    pub const NONE: Self = Self { count: 0, rows: &no_rows };
}

pub fn no_rows(_: usize) -> Result<RowLengths, String> {
    Ok(RowLengths::NONE)
}

pub fn same_rows(count: impl Length, inner: RowLengths) -> Result<RowLengths, String> {
    Ok(RowLengths::same(count.elements().map_err(in_rows)?, inner))
}

/// The length of each of `rows`. `len` is the user's expression, which may panic by indexing a short array.
pub fn each_row<L: Length>(rows: usize, len: impl Fn(usize) -> L) -> Result<Vec<usize>, String> {
    let of_row = |row| {
        let count = panic::catch_unwind(AssertUnwindSafe(|| len(row)));
        let count = count.map_err(|_| format!("its `len` expression panicked for row {row}"))?;
        count.elements().map_err(|reason| format!("in row {row}, {reason}"))
    };
    (0..rows).map(of_row).collect()
}

/// Checks that an owned array of `len` elements has that `count`.
#[inline(always)]
pub(super) fn agree<L: Length>(len: usize, count: L) -> Result<(), String> {
    #[cold]
    fn disagreement<L: Length>(len: usize, count: L) -> String {
        match L::try_from(len) {
            Ok(_) => format!("it has {len} elements, but its count is {count}; make them agree"),
            Err(_) => {
                format!("it has {len} elements, which does not fit its count's type, `{}`", type_name::<L>())
            }
        }
    }
    if count.try_into().ok() == Some(len) { Ok(()) } else { Err(disagreement(len, count)) }
}

/// The device's value of a field that a `len` expression names.
#[inline(always)]
pub fn peek<T: PointerFree>(record: &[u8], member: &Member) -> Result<T, String> {
    unpack_flat(&record[member.offset..][..member.ty.size])
}

/// The device's elements of an array that a row's `len` names.
pub fn peek_all<T: PointerFree>(bytes: &[u8]) -> Result<Vec<T>, String> {
    bytes.chunks(T::MARSHAL_TYPE.size.max(1)).map(unpack_flat).collect()
}

/// The host's elements of the array `name`, which a row's `len` names. One that is absent has none.
///
/// # Safety
///
/// As [`Array::counted`].
pub unsafe fn slice_of<'a, const RAW: bool, A: Array<RAW>>(
    array: Option<&'a A>,
    count: impl Length,
    name: &str,
) -> Result<&'a [A::Item], String> {
    let Some(array) = array else { return Ok(&[]) };
    // SAFETY: the caller's promise is the same.
    unsafe { array.counted(count) }
        .map_err(|reason| format!("its rows' lengths come from `{name}`, but {reason}"))
}
