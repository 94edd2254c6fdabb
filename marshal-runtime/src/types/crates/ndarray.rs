//! `ndarray`'s arrays and views: their elements, a shape and strides.
//!
//! Elements that are contiguous in some order of the axes keep that order. Any others are gathered
//! in row-major order, so what a view skips is not copied.

use std::mem::{self, MaybeUninit};

use ndarray::{Array, ArrayBase, ArrayView, ArrayViewMut, Data, Dim, Dimension, ShapeBuilder};

use super::shaped;
use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::route::{At, Turn, turn};
use crate::image::shape::{Borrowed, Owned};
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::Type;

/// The elements of an array that has gaps or runs backwards.
struct Gathered<'v, T, D>(ArrayView<'v, T, D>);

impl<'v, T: Element, D: Dimension + 'v> Items<'v> for Gathered<'v, T, D> {
    const TYPE: &'static Type = T::MARSHAL_TYPE;

    fn len(&self) -> usize {
        self.0.len()
    }

    fn address(&self) -> usize {
        self.0.as_ptr().addr()
    }

    #[inline]
    fn pack<S: Sink<'v>>(&self, mut row: usize, slot: &Slot, sink: &mut S) -> BoxedResult {
        let mut index = self.0.raw_dim();
        for along in index.slice_mut().iter_mut().rev() {
            (*along, row) = (row % *along, row / *along);
        }
        T::marshal_pack(ndarray::IndexLonger::index(&self.0, index), slot, sink)
    }
}

fn pack<'v, T: Element, A: Data<Elem = T>, S: Sink<'v>, const N: usize>(
    array: &'v ArrayBase<A, Dim<[usize; N]>>,
    slot: &Slot,
    sink: &mut S,
) -> BoxedResult
where
    Dim<[usize; N]>: Dimension,
{
    let view = array.view();
    let forwards = view.strides().iter().all(|&stride| stride >= 0);
    let contiguous = view.to_slice_memory_order().filter(|_| forwards);
    let dense: [usize; N] = match contiguous {
        Some(_) => std::array::from_fn(|axis| view.strides()[axis] as usize),
        None => std::array::from_fn(|axis| view.shape()[axis + 1..].iter().product()),
    };
    match contiguous {
        Some(items) => shaped::pack::<T, N>(items, [array.shape(), &dense], slot, sink),
        None => shaped::pack::<T, N>(Gathered(view), [array.shape(), &dense], slot, sink),
    }
}

fn unpack<'v, T: Element, const N: usize>(
    array: &'v mut Array<T, Dim<[usize; N]>>,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult
where
    Dim<[usize; N]>: Dimension,
{
    let (elements, [shape, strides]) = shaped::parts::<T, N>(source);
    let region = reader.locate(&elements, T::MARSHAL_TYPE, elements.word(1), None)?;

    let has_these_strides = array.strides().iter().map(|&own| usize::try_from(own)).eq(strides.map(Ok));
    if has_these_strides
        && array.shape() == shape
        && array.as_slice_memory_order().is_some_and(|own| own.len() == region.len)
    {
        return reader.follow(&elements, region, array.as_slice_memory_order_mut().expect("it is dense"));
    }

    // ndarray checks that no two indices alias and none is out of bounds. An equal count then rules out gaps.
    let dimension = |lens: [usize; N]| {
        let mut dimension = <Dim<[usize; N]> as Dimension>::zeros(N);
        dimension.slice_mut().copy_from_slice(&lens);
        dimension
    };
    let layout = || dimension(shape).strides(dimension(if region.len == 0 { [0; N] } else { strides }));
    let is_dense = strides.iter().all(|&stride| isize::try_from(stride).is_ok())
        && dimension(shape).size_checked() == Some(region.len)
        && Array::from_shape_vec(layout(), vec![(); region.len]).is_ok();
    if !is_dense {
        let reason = format!(
            "its shape, {shape:?}, and strides, {strides:?}, do not cover its {} element(s) once each",
            region.len
        );
        return Err(reader.refuse(source, reason));
    }

    let empty = Array::from_shape_vec(dimension([0; N]), Vec::new()).expect("it has at least one axis");
    let (mut items, _) = mem::replace(array, empty).into_raw_vec_and_offset();
    reader.resize(&elements, &mut items, region.len)?;
    *array =
        Array::from_shape_vec(layout(), items).map_err(|error| reader.refuse(source, error.to_string()))?;
    reader.follow(&elements, region, array.as_slice_memory_order_mut().expect("it is dense"))
}

macro_rules! arrays {
    ($($array:ty $(: $borrowed:ident)?, $shape:ty $(, $owned:ident)?;)*) => {$(
        // SAFETY: both constants are false, and the `elements` pointer means that the type is not flat.
        // `marshal_placeholder` writes an empty array, or for a view is the default, which panics.
        unsafe impl<T: Element, const N: usize> Element for $array
        where
            Dim<[usize; N]>: Dimension,
        {
            const MARSHAL_TYPE: &'static Type = &{
                assert!(N > 0, "an array needs at least one axis; use its element instead");
                shaped::describe::<Self, T, N>()$(.$borrowed())?
            };

            type MarshalShape = $shape;
            type DevicePath = At<Array<T, Dim<[usize; N]>>>;
            type MarshalColumns = At<[Array<T, Dim<[usize; N]>>]>;

            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                pack(this, slot, sink)
            }

            $(
                fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                    unpack(this, source, reader)
                }

                fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                    place.write($owned::from_shape_vec(<Dim<[usize; N]> as Dimension>::zeros(N), Vec::new()).expect("it has at least one axis"));
                }

                fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                    if !T::MARSHAL_TYPE.flat && !this.is_empty() {
                        let whole = mem::replace(this, drop_stack.placeholders.value());
                        drop_stack.push_owner(whole.into_raw_vec_and_offset().0);
                    }
                }
            )?
        }
    )*};
}

arrays! {
    Array<T, Dim<[usize; N]>>, Owned<T::MarshalShape>, Array;
    ArrayView<'_, T, Dim<[usize; N]>>: borrowed, Borrowed;
    ArrayViewMut<'_, T, Dim<[usize; N]>>: borrowed, Borrowed;
}

impl<T: Element, const N: usize> At<Array<T, Dim<[usize; N]>>> {
    /// The elements, in the order that the device has them.
    pub fn elements(&self) -> At<[T]> {
        turn(self, Turn::Member(0))
    }
}
