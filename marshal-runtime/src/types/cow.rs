//! `Cow`: uploaded as a reference is, and owned once it is read back.

use std::borrow::Cow;
use std::mem::MaybeUninit;

use super::pointer::follow_one;
use crate::error::BoxedResult;
use crate::image::pack::items::One;
use crate::image::route::At;
use crate::image::unpack::placeholder::moving;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::Type;

/// `$like` is the owned type that has the same device layout.
macro_rules! cow {
    ([$($T:ident)?] $target:ty as $like:ty, |$this:ident, $slot:ident, $sink:ident| $pack:expr, $unpack:expr) => {
        // SAFETY: both constants are false, `marshal_placeholder` writes a `Cow::Owned`, and `$like` is a
        // pointer, which is not flat.
        unsafe impl<$($T: Element + Clone)?> Element for Cow<'_, $target> {
            const MARSHAL_TYPE: &'static Type = &<$like>::MARSHAL_TYPE.moved_as::<Self>().user_managed();

            type MarshalShape = <$like as Element>::MarshalShape;
            type DevicePath = <$like as Element>::DevicePath;
            type MarshalColumns = At<[$like]>;

            #[inline(always)]
            fn marshal_pack<'v, S: Sink<'v>>($this: &'v Self, $slot: &Slot, $sink: &mut S) -> BoxedResult {
                $pack
            }

            #[inline]
            fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                $unpack(moving::<Self, _>(|| this.to_mut()), source, reader)
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
                if !Self::MARSHAL_TYPE.can_be_empty {
                    placeholders.charge(<$target>::MARSHAL_TYPE);
                }
                moving::<Self, _>(|| _ = place.write(Cow::Owned(placeholders.value())));
            }

            fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                if let Cow::Owned(owned) = this {
                    drop_stack.enter([owned]);
                }
            }
        }
    };
}

cow!([T] T as Box<T>, |this, slot, sink| sink.point(slot, One(&**this)), follow_one);
cow!([T][T] as Vec<T>, |this, slot, sink| <[T]>::marshal_pack(this, slot, sink), Vec::marshal_unpack);
cow!([] str as String, |this, slot, sink| str::marshal_pack(this, slot, sink), String::marshal_unpack);
