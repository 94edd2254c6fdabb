//! `#[device(unsafe(len = ...))]`: a host pointer, on the word of whoever wrote the attribute.

use std::slice;

use super::counted::Length;
use crate::error::Walk;
use crate::image::unpack::Reader;
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Count, Form, Holder, Pointer, Type};

#[diagnostic::on_unimplemented(
    message = "`unsafe(len)` applies to a raw pointer, not to `{Self}`",
    note = "a `Vec` takes `#[device(len = ...)]`"
)]
pub trait RawPointer: Copy {
    type Item: Element;
    const HOLDER: Holder;

    fn address(self) -> *mut Self::Item;
}

impl<T: Element> RawPointer for *mut T {
    type Item = T;
    const HOLDER: Holder = Holder::RawMut;

    fn address(self) -> *mut T {
        self
    }
}

impl<T: Element> RawPointer for *const T {
    type Item = T;
    const HOLDER: Holder = Holder::RawConst;

    fn address(self) -> *mut T {
        self.cast_mut()
    }
}

pub const fn describe<P: RawPointer>(count: Count) -> Type {
    Type::pointer(Pointer::Counted(count, P::HOLDER), type_of::<P::Item>).borrowed()
}

/// All that can be checked of a host pointer. The result is never null.
#[inline(always)]
fn check<P: RawPointer>(pointer: P, count: impl Length) -> Result<(*mut P::Item, usize), String> {
    let address = pointer.address();
    match count.elements()? {
        0 => Ok((std::ptr::dangling_mut(), 0)),
        len if address.is_null() => Err(format!("the host pointer is null, but its length is {len}")),
        _ if !address.is_aligned() => Err(format!("the host pointer, {address:p}, is not aligned")),
        len if len.saturating_mul(size_of::<P::Item>()) > isize::MAX as usize => {
            Err(format!("its length, {len}, is more than memory can hold"))
        }
        len => Ok((address, len)),
    }
}

/// # Safety
///
/// Unless null, `pointer` leads to `count` valid elements that nothing changes during `'v`.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn pack<'v, P: RawPointer>(
    pointer: &'v P,
    count: impl Length,
    slot: &Slot,
    sink: &mut impl Sink<'v>,
) -> Walk {
    let (address, len) = check(*pointer, count).map_err(|reason| sink.refuse(slot, reason))?;
    // SAFETY: `check` has seen to null, alignment and size, and the caller vouches for the rest.
    sink.point(slot, unsafe { slice::from_raw_parts(address, len) })
}

/// Copies the device's `len` elements through a `*mut` pointer, and leaves a `*const` one alone.
///
/// # Safety
///
/// As [`pack`], and nothing else reads the elements of a `*mut` pointer during `'v`.
#[cfg_attr(debug_assertions, inline)]
#[cfg_attr(not(debug_assertions), inline(always))]
pub unsafe fn unpack<'v, P: RawPointer>(
    pointer: &'v mut P,
    count: impl Length,
    len: usize,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> Walk {
    if P::HOLDER == Holder::RawConst {
        return Ok(());
    }
    let (address, room) = check(*pointer, count).map_err(|reason| reader.refuse(source, reason))?;
    if len > room {
        let reason = format!("the device has {len} elements, but the host pointer leads to only {room}");
        return Err(reader.refuse(source, reason));
    }
    let region = reader.locate(source, P::Item::MARSHAL_TYPE, len, None)?;
    // SAFETY: as in `pack`; `len` is within the host's own length, and the caller vouches that
    // this is the only way to the elements.
    reader.follow(source, region, unsafe { slice::from_raw_parts_mut(address, len) }, Form::Array)
}
