//! The layout of an array with several axes: its elements, its shape, and strides that leave no gaps.

use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::unpack::unpack_flat;
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Argument, Member, Name, Type, WORD};

const fn members<T: Element, const N: usize>() -> &'static [Member; 3] {
    const {
        &Member::place([
            Member::new("elements", None, Vec::<T>::MARSHAL_TYPE),
            Member::new("shape", None, <[usize; N]>::MARSHAL_TYPE),
            Member::new("strides", None, <[usize; N]>::MARSHAL_TYPE),
        ])
    }
}

/// `A` is the host's type.
pub const fn describe<A, T: Element, const N: usize>() -> Type {
    let arguments = const { &[Argument::Type(type_of::<T>), Argument::Const(N as i128)] };
    Type::record(Name::builtin::<A>("NdArray", arguments), members::<T, N>(), 1)
}

pub fn pack<'v, T: Element, const N: usize>(
    items: impl Items<'v>,
    [shape, strides]: [&[usize]; 2],
    slot: &Slot,
    sink: &mut impl Sink<'v>,
) -> BoxedResult {
    let members = members::<T, N>();
    sink.put(slot.offset + members[1].offset, bytemuck::cast_slice(shape));
    sink.put(slot.offset + members[2].offset, bytemuck::cast_slice(strides));
    sink.put_word(slot.offset + WORD, items.len());
    sink.point(&slot.member(members[0]), items)
}

/// The pointer to the elements, the shape and the strides, none of them checked.
pub fn parts<'s, T: Element, const N: usize>(source: &'s Source) -> (Source<'s>, [[usize; N]; 2]) {
    let [elements, shape, strides] = members::<T, N>().map(|member| source.member(member));
    (elements, [shape, strides].map(|words| unpack_flat(words.bytes).expect("any bits are valid")))
}
