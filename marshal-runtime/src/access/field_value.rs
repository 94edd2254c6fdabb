//! Reads one of many fields into a new value, whichever kind of field it is.

use std::ffi::{CStr, CString};

use super::bounds::ReadBack;
use super::field::c_string;
use super::store::Store;
use crate::error::{Error, FieldPath, Result};
use crate::image::Element;
use crate::image::unpack::{Placeholders, Read, placeholder};
use crate::layout::{Form, Region};

/// What a read needs of a located field. A `Place` is several times as large.
pub struct Found<'a> {
    pub(super) store: &'a Store,
    pub(super) region: Region,
    pub(super) form: Form,
    pub(super) path: FieldPath,
}

/// A [`Path::Value`] that can be read into a new value.
pub trait FieldValue {
    type Owned;
    type Part: Element;

    fn part(found: &Found, placeholders: &mut Placeholders) -> Result<Self::Part>;

    fn read<'v>(part: &'v mut Self::Part, found: &Found) -> Read<'v>;

    fn finish(part: Self::Part, found: &Found) -> Result<Self::Owned>;
}

impl<T: ReadBack> FieldValue for T {
    type Owned = T;
    type Part = T;

    fn part(found: &Found, placeholders: &mut Placeholders) -> Result<T> {
        let value = placeholders.can_create(T::MARSHAL_TYPE).then(|| placeholders.value());
        value.ok_or_else(|| Error::data(&found.path, placeholder::IMPOSSIBLE))
    }

    fn read<'v>(part: &'v mut T, found: &Found) -> Read<'v> {
        Read::elements(found.region, std::slice::from_mut(part), found.form, found.path.clone())
    }

    fn finish(part: T, _: &Found) -> Result<T> {
        Ok(part)
    }
}

impl<T: ReadBack> FieldValue for [T] {
    type Owned = Vec<T>;
    type Part = Vec<T>;

    fn part(found: &Found, _: &mut Placeholders) -> Result<Vec<T>> {
        let mut items = Vec::new();
        found.store.resize(&mut items, found.region.len, &found.path).map(|()| items)
    }

    fn read<'v>(part: &'v mut Vec<T>, found: &Found) -> Read<'v> {
        Read::elements(found.region, part, found.form, found.path.clone())
    }

    fn finish(part: Vec<T>, _: &Found) -> Result<Vec<T>> {
        Ok(part)
    }
}

impl FieldValue for str {
    type Owned = String;
    type Part = String;

    fn part(_: &Found, _: &mut Placeholders) -> Result<String> {
        Ok(String::new())
    }

    fn read<'v>(part: &'v mut String, found: &Found) -> Read<'v> {
        Read::text(found.region, part, found.path.clone())
    }

    fn finish(part: String, _: &Found) -> Result<String> {
        Ok(part)
    }
}

impl FieldValue for CStr {
    type Owned = CString;
    type Part = Vec<u8>;

    fn part(found: &Found, placeholders: &mut Placeholders) -> Result<Vec<u8>> {
        <[u8]>::part(found, placeholders)
    }

    fn read<'v>(part: &'v mut Vec<u8>, found: &Found) -> Read<'v> {
        <[u8] as FieldValue>::read(part, found)
    }

    fn finish(part: Vec<u8>, found: &Found) -> Result<CString> {
        c_string(&part, &found.path)
    }
}
