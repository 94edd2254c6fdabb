//! The trait bounds that say which types can be uploaded by themselves, and which can be read back.

use std::ffi::{CStr, CString};

use super::deep::DeviceDeep;
use crate::image::Element;

/// A type that [`read_into`](crate::OnDevice::read_into) can overwrite: it holds no reference.
#[diagnostic::on_unimplemented(
    message = "`{Self}` holds a reference, so nothing can be read into it",
    note = "own the data (`Vec`, `Box`, `String`), or read just the fields you need with `dev.field(..)`"
)]
pub trait ReadInto: DeviceDeep<MarshalShape: Sync> + Sized {}

#[diagnostic::do_not_recommend]
impl<T: Element<MarshalShape: Sync>> ReadInto for T {}

/// A type that [`from_device`](DeviceDeep::from_device) can build: it holds no reference and no raw pointer.
#[diagnostic::on_unimplemented(
    message = "`{Self}` holds a raw pointer or a reference, so a new one cannot be built from the device",
    note = "for raw pointers, use `dev.read_into(&mut value)`, which copies back through them",
    note = "or read just the fields you need with `dev.field(..)`"
)]
pub trait ReadBack: ReadInto<MarshalShape: Unpin> {}

#[diagnostic::do_not_recommend]
impl<T: Element<MarshalShape: Sync + Unpin>> ReadBack for T {}

/// A type that can be uploaded by itself: any sized [`DeviceDeep`] type, a slice of one, `str` or `CStr`.
///
/// Generic code needs this bound only for a `T: ?Sized`.
// Not a supertrait of `DeviceDeep`, so that generic code still knows that a sized `T` is stored as a `T`.
pub trait Root: DeviceDeep {
    /// The type that its handle has: `Vec<T>` for `[T]`, `String` for `str`, `CString` for `CStr`, and else its own.
    type Stored;
}

impl<T: Element> Root for T {
    type Stored = T;
}

impl<T: Element> Root for [T] {
    type Stored = Vec<T>;
}

impl Root for str {
    type Stored = String;
}

impl Root for CStr {
    type Stored = CString;
}
