//! `CString`, `Box<CStr>` and `&CStr`: a bare `char*`.

use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;

use super::bare::describe;
use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::shape::{Borrowed, Owned};
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{HostPointer, LengthRule, Type};

#[inline]
fn follow<'v, S>(string: &'v mut S, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult
where
    S: AsRef<CStr> + for<'a> From<&'a CStr> + Send,
{
    reader.follow_terminated(source, Type::C_CHAR, LengthRule::Nul, move |source, bytes, reader| {
        reader.locate(source, Type::C_CHAR, bytes.len(), None)?;
        if string.as_ref().to_bytes_with_nul() != bytes {
            *string = CStr::from_bytes_with_nul(bytes).expect("they end with the first NUL").into();
        }
        Ok(())
    })
}

macro_rules! c_string {
    ($string:ty, $shape:ty $(, $owned:ident)?) => {
        // SAFETY: both constants are false, and a pointer is not flat. `marshal_placeholder` writes an empty
        // string, or for a borrowed type is the default, which panics.
        unsafe impl Element for $string {
            const MARSHAL_TYPE: &'static Type = &describe(LengthRule::Nul, HostPointer::Owned, false, || Type::C_CHAR);

            type MarshalShape = $shape;
            type DevicePath = At<CStr>;
            type MarshalColumns = At<[CString]>;

            #[inline]
            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                sink.point(slot, this.to_bytes_with_nul())
            }

            $(
                #[inline]
                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    follow(this, source, reader)
                }

                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write($owned::default());
                }
            )?
        }
    };
}

c_string!(CString, Owned<()>, CString);
c_string!(Box<CStr>, Owned<()>, Box);
c_string!(&CStr, Borrowed);
c_string!(CStr, Borrowed);
