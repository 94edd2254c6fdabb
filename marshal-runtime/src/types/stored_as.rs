//! Macros for other crates' types, each of which is stored as a type that is an `Element` already.

/// `$ty` is a wrapper around an `$inner`, which is read in place.
macro_rules! wrapper {
    ([$($generics:tt)*] $ty:ty as $inner:ty, $description:expr, get: $get:expr, get_mut: $get_mut:expr, new: $new:expr) => {
        const _: () = {
            use std::mem::MaybeUninit;

            use $crate::error::BoxedResult;
            use $crate::image::route::At;
            use $crate::image::unpack::placeholder::moving;
            use $crate::image::unpack::{DropStack, Placeholders, Reader};
            use $crate::image::{Element, Sink, Slot, Source};
            use $crate::layout::Type;

            // SAFETY: the wrapper holds an `$inner`, so if their sizes agree it holds nothing else, and the constants
            // carry over. `marshal_placeholder` writes a value, and only the inner `marshal_unpack` can leave a borrow.
            unsafe impl<$($generics)*> Element for $ty {
                const MARSHAL_TYPE: &'static Type = &$description.moved_as::<Self>();
                const MARSHAL_PACKS_AS_IS: bool = <$inner>::MARSHAL_PACKS_AS_IS && size_of::<Self>() == size_of::<$inner>();
                const MARSHAL_ZERO_IS_VALID: bool = <$inner>::MARSHAL_ZERO_IS_VALID && size_of::<Self>() == size_of::<$inner>();

                type MarshalShape = <$inner as Element>::MarshalShape;
                type DevicePath = At<Self>;
                type MarshalColumns = At<[Self]>;

                #[inline(always)]
                fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                    let get: fn(&Self) -> &$inner = $get;
                    <$inner>::marshal_pack(get(this), slot, sink)
                }

                #[inline(always)]
                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    let get_mut: fn(&mut Self) -> &mut $inner = $get_mut;
                    <$inner>::marshal_unpack(get_mut(this), source, reader)
                }

                fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
                    moving::<Self, _>(|| _ = place.write($new(placeholders.value::<$inner>())));
                }

                fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                    let get_mut: fn(&mut Self) -> &mut $inner = $get_mut;
                    <$inner>::marshal_detach_children(get_mut(this), drop_stack);
                }
            }
        };
    };
}

/// `$ty` is copied to and from the pointer-free `$parts`, and `$from` says what is wrong with invalid ones. A `$plain`
/// type has the bytes of its parts, and perhaps padding after them.
macro_rules! copied {
    ($ty:ty as $parts:ty, $description:expr, plain: $plain:literal, zero: $zero:literal, to: $to:expr, from: $from:expr) => {
        const _: () = {
            use std::mem::MaybeUninit;

            use $crate::error::BoxedResult;
            use $crate::image::route::At;
            use $crate::image::unpack::{Placeholders, Reader};
            use $crate::image::{Element, Sink, Slot, Source};
            use $crate::layout::Type;

            // SAFETY: each use of the macro states whether zeros are valid. A `$plain` type starts with the bytes of
            // `$parts`, so it packs as that does if the sizes agree. `marshal_placeholder` writes the default. `$parts` is
            // flat, so `convert` finishes at once and keeps no borrow.
            unsafe impl Element for $ty {
                const MARSHAL_TYPE: &'static Type = &$description;
                const MARSHAL_PACKS_AS_IS: bool = $plain
                    && size_of::<Self>() == size_of::<$parts>()
                    && size_of::<Self>() == Self::MARSHAL_TYPE.size
                    && <$parts>::MARSHAL_PACKS_AS_IS;
                const MARSHAL_ZERO_IS_VALID: bool = $zero;

                type MarshalShape = ();
                type DevicePath = At<Self>;
                type MarshalColumns = At<[Self]>;

                #[inline(always)]
                fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                    sink.temporary::<$parts>(slot, $to(this))
                }

                #[inline(always)]
                fn marshal_unpack<'v>(
                    this: &'v mut Self,
                    source: &Source,
                    reader: &mut Reader<'v, '_>,
                ) -> BoxedResult {
                    let source = source.inner(0, <$parts>::MARSHAL_TYPE);
                    reader.convert::<$parts>(&source, $to(this), |parts, _, _| {
                        $from(parts).map(|value| *this = value)
                    })
                }

                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write(Self::default());
                }
            }
        };
    };
}

/// `$ty` is a collection that lends out no elements to write. A read has `$take` move them into `$parts`, overwrites
/// those, and gives them to `$put`, also if it fails. `$take` may leave placeholders of `$needs` behind.
macro_rules! rebuilt {
    (
        [$($generics:tt)*] $ty:ty as $parts:ty, $description:expr, path: $path:ty, $(needs: $needs:ty,)?
        pack: |$this:ident, $slot:ident, $sink:ident| $pack:expr, take: $take:expr, put: $put:expr
    ) => {
        const _: () = {
            use std::mem::MaybeUninit;

            use $crate::error::BoxedResult;
            use $crate::image::route::At;
            use $crate::image::unpack::{DropStack, Placeholders, Reader};
            use $crate::image::{Element, Sink, Slot, Source};
            use $crate::layout::Type;

            // SAFETY: both constants are false, `marshal_placeholder` writes the default, and a collection is not flat.
            unsafe impl<$($generics)*> Element for $ty {
                const MARSHAL_TYPE: &'static Type = &$description.rebuilt();

                type MarshalShape = <$parts as Element>::MarshalShape;
                type DevicePath = $path;
                type MarshalColumns = At<[Self]>;

                #[inline]
                fn marshal_pack<'v, S: Sink<'v>>($this: &'v Self, $slot: &Slot, $sink: &mut S) -> BoxedResult {
                    $pack
                }

                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    let take: fn(&mut Self, &mut Placeholders) -> $parts = $take;
                    let put: fn(&mut Self, $parts, &$crate::image::unpack::ReadLimits) -> Result<(), String> = $put;
                    let needs = <($($needs,)?)>::MARSHAL_TYPE;
                    let parts = reader.create(source, needs, |placeholders| placeholders.uncharged(|rest| take(this, rest)))?;
                    reader.convert(source, parts, move |parts, _, resources| put(this, parts, resources.limits))
                }

                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write(Self::default());
                }

                fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                    let take: fn(&mut Self, &mut Placeholders) -> $parts = $take;
                    if !this.is_empty() && drop_stack.placeholders.can_create(<($($needs,)?)>::MARSHAL_TYPE) {
                        let parts = take(this, drop_stack.placeholders);
                        drop_stack.push_owner(parts);
                    }
                }
            }
        };
    };
}

pub(super) use {copied, rebuilt, wrapper};
