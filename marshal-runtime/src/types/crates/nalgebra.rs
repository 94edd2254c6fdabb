//! `nalgebra`'s matrices, by columns, and the geometry that is made of them.

use std::mem::{self, MaybeUninit};

use nalgebra::{
    ArrayStorage, Const, DVector, Dim, Dyn, Isometry, Matrix, Point, Quaternion, Rotation, SMatrix, SVector,
    Scalar, Translation, Unit, VecStorage,
};

use super::shaped;
use crate::error::BoxedResult;
use crate::image::route::{At, Turn, turn};
use crate::image::shape::Owned;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Argument, Member, Name, Type};
use crate::types::record::{builtin, record};
use crate::types::sequence::{Sequence, sequence};
use crate::types::stored_as::wrapper;

wrapper!(
    [T: Element, const R: usize, const C: usize] SMatrix<T, R, C> as [[T; R]; C],
    Type::record(
        Name::builtin::<Self>(
            "SMatrix",
            const { &[Argument::Type(type_of::<T>), Argument::Const(R as i128), Argument::Const(C as i128)] },
        ),
        const { &[Member::new("columns", None, <[[T; R]; C]>::MARSHAL_TYPE)] },
        1,
    ),
    get: |it| &it.data.0, get_mut: |it| &mut it.data.0, new: |columns| Self::from_array_storage(ArrayStorage(columns))
);
wrapper!(
    [T: Element + Scalar, const D: usize] Point<T, D> as SVector<T, D>, SVector::<T, D>::MARSHAL_TYPE,
    get: |it| &it.coords, get_mut: |it| &mut it.coords, new: |coords| Self { coords }
);
wrapper!(
    [T: Element] Quaternion<T> as SVector<T, 4>, SVector::<T, 4>::MARSHAL_TYPE,
    get: |it| &it.coords, get_mut: |it| &mut it.coords, new: |coords| Self { coords }
);
wrapper!(
    [T: Element, const D: usize] Translation<T, D> as SVector<T, D>, SVector::<T, D>::MARSHAL_TYPE,
    get: |it| &it.vector, get_mut: |it| &mut it.vector, new: |vector| Self { vector }
);
wrapper!(
    [T: Element + Scalar, const D: usize] Rotation<T, D> as SMatrix<T, D, D>, SMatrix::<T, D, D>::MARSHAL_TYPE,
    get: Self::matrix, get_mut: Self::matrix_mut_unchecked, new: Self::from_matrix_unchecked
);
wrapper!(
    [T: Element] Unit<T> as T, T::MARSHAL_TYPE,
    get: Self::as_ref, get_mut: Self::as_mut_unchecked, new: Self::new_unchecked
);
record!(
    [T, R; const D: usize] Isometry<T, R, D>, builtin!("Isometry", R, Translation<T, D>), 1,
    { 0 rotation rotation: R, 1 translation translation: Translation<T, D> }
);

impl<T: Scalar> Sequence for DVector<T> {
    type Item = T;

    fn item_slices(&self) -> (&[T], &[T]) {
        (self.as_slice(), &[])
    }

    fn items_mut(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }

    fn take_items(&mut self) -> Vec<T> {
        mem::take(self).data.into()
    }

    fn put_items(&mut self, items: Vec<T>) {
        *self = items.into();
    }
}

sequence!(element [T: Scalar] DVector<T>, T);

type Dynamic<T, R, C> = Matrix<T, R, C, VecStorage<T, R, C>>;

/// Has no elements, since at least one of `R` and `C` is `Dyn`.
fn empty<T, R: Dim, C: Dim>() -> VecStorage<T, R, C> {
    let [rows, columns] = [R::try_to_usize(), C::try_to_usize()].map(Option::unwrap_or_default);
    VecStorage::new(R::from_usize(rows), C::from_usize(columns), Vec::new())
}

fn unpack<'v, T: Element, R: Dim, C: Dim>(
    storage: &'v mut VecStorage<T, R, C>,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult {
    let (elements, [shape @ [rows, columns], strides]) = shaped::parts::<T, 2>(source);
    let region = reader.locate(&elements, T::MARSHAL_TYPE, elements.word(1), None)?;
    if rows.checked_mul(columns) != Some(region.len) || strides != [1, rows] {
        let len = region.len;
        let reason = format!(
            "its shape, {shape:?}, and strides, {strides:?}, do not cover its {len} element(s) by columns"
        );
        return Err(reader.refuse(source, reason));
    } else if [R::try_to_usize().unwrap_or(rows), C::try_to_usize().unwrap_or(columns)] != shape {
        return Err(reader.refuse(source, format!("its shape, {shape:?}, is not one that its type can have")));
    }
    let mut items = Vec::from(mem::replace(storage, empty()));
    reader.resize(&elements, &mut items, region.len)?;
    *storage = VecStorage::new(R::from_usize(rows), C::from_usize(columns), items);
    reader.follow(&elements, region, storage.as_mut_slice())
}

macro_rules! dynamic {
    ($([$($generics:tt)*] $rows:ty, $columns:ty;)*) => {$(
        // SAFETY: both constants are false, `marshal_placeholder` writes an empty matrix, and a pointer is not flat.
        unsafe impl<T: Element, $($generics)*> Element for Dynamic<T, $rows, $columns> {
            const MARSHAL_TYPE: &'static Type = &shaped::describe::<Self, T, 2>();

            type MarshalShape = Owned<T::MarshalShape>;
            type DevicePath = At<Self>;
            type MarshalColumns = At<[Self]>;

            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                let (rows, columns) = this.shape();
                shaped::pack::<T, 2>(this.data.as_slice(), [&[rows, columns], &[1, rows]], slot, sink)
            }

            fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
                unpack(&mut this.data, source, reader)
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                place.write(Self::from_data(empty()));
            }

            fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>) where Self: 'v {
                if !T::MARSHAL_TYPE.flat && !this.is_empty() {
                    drop_stack.push_owner(Vec::from(mem::replace(&mut this.data, empty())));
                }
            }
        }

        impl<T: Element, $($generics)*> At<Dynamic<T, $rows, $columns>> {
            /// The elements, column by column.
            pub fn elements(&self) -> At<[T]> {
                turn(self, Turn::Member(0))
            }
        }
    )*};
}

// The fixed numbers of columns are listed, because one column is a `DVector`.
dynamic! {
    [] Dyn, Dyn;
    [const R: usize] Const<R>, Dyn;
    [] Dyn, Const<2>;
    [] Dyn, Const<3>;
    [] Dyn, Const<4>;
    [] Dyn, Const<5>;
    [] Dyn, Const<6>;
}
