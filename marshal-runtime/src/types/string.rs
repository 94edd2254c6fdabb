//! `String`, `Box<str>` and `&str`: a pointer and a length, with a NUL after the last byte.

use std::mem::MaybeUninit;

use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::shape::{Borrowed, Owned};
use crate::image::tuning::prefetch;
use crate::image::unpack::{Placeholders, Reader, Text};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{HostLayout, Pointer, Type, WORD};

impl Text for String {
    #[inline]
    fn assign(&mut self, text: &str) {
        text.clone_into(self);
    }

    #[inline(always)]
    fn as_string(&mut self) -> Option<&mut String> {
        Some(self)
    }
}

impl Text for Box<str> {
    fn assign(&mut self, text: &str) {
        if **self != *text {
            *self = text.into();
        }
    }
}

macro_rules! string {
    ($string:ty, $shape:ty $(, $owned:ident)?) => {
        // SAFETY: both flags are false, the layout is that of `Self`, and a pointer is not flat. `marshal_placeholder` writes an empty
        // string, or for a borrowed type is the default, which panics.
        unsafe impl Element for $string {
            const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::Text { shared: false }, || Type::BYTE);

            type MarshalShape = $shape;
            type DevicePath = At<str>;
            type MarshalColumns = At<[String]>;

            #[inline(always)]
            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                sink.put_word(slot.offset + WORD, this.len());
                sink.point(slot, &this[..])
            }

            $(
                const MARSHAL_HOST_LAYOUT: &'static HostLayout = &prefetch::text::<Self>();

                #[inline(always)]
                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    reader.follow_text(source, this)
                }

                #[inline(always)]
                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write($owned::default());
                }
            )?
        }
    };
}

string!(String, Owned<()>, String);
string!(Box<str>, Owned<()>, Box);
string!(&str, Borrowed);
string!(str, Borrowed);
