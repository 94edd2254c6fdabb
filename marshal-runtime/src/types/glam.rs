//! `glam`'s vectors, as CUDA's with their alignment, and its matrices as arrays of columns.

use std::mem::MaybeUninit;

use glam::*;

use crate::error::BoxedResult;
use crate::image::route::At;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source, type_of};
use crate::layout::{Argument, Member, Name, Type};

/// `$glam` is stored as the array `$parts`, which `$to` and `$from` convert. A `$plain` one has that
/// array's bytes, and perhaps padding after them.
macro_rules! stored_as {
    ($glam:ident: $parts:ty, $description:expr, plain: $plain:literal, $to:expr, $from:expr) => {
        // SAFETY: these types hold only floats or integers, so zeros are valid. A `$plain` one starts with
        // the bytes of `$parts`, so it packs as that does if the sizes agree. `marshal_placeholder` writes
        // the default. `$parts` is flat, so `convert` finishes at once and keeps no borrow.
        unsafe impl Element for $glam {
            const MARSHAL_TYPE: &'static Type = &$description;
            const MARSHAL_PACKS_AS_IS: bool = $plain
                && size_of::<Self>() == size_of::<$parts>()
                && size_of::<Self>() == Self::MARSHAL_TYPE.size
                && <$parts>::MARSHAL_PACKS_AS_IS;
            const MARSHAL_ZERO_IS_VALID: bool = true;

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
                    *this = $from(parts);
                    Ok(())
                })
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
                place.write(Self::default());
            }
        }
    };
}

const fn components<const N: usize>(ty: &'static Type) -> [Member; N] {
    let (mut members, mut index) = ([Member::new("x", None, ty); N], 0);
    while index < N {
        members[index].name = ["x", "y", "z", "w"][index];
        index += 1;
    }
    Member::place(members)
}

/// CUDA aligns a vector of two or four to its size, up to 16 bytes.
const fn cuda_alignment(component: usize, count: usize) -> usize {
    match count * component {
        _ if count == 3 => component,
        size @ ..16 => size,
        _ => 16,
    }
}

macro_rules! vectors {
    ($($T:ty: $($glam:ident $count:literal),+;)*) => {$($(
        stored_as!(
            $glam: [$T; $count],
            Type::record(
                Name::builtin::<Self>("Vector", &[Argument::Type(type_of::<$T>), Argument::Const($count)]),
                &components::<$count>(<$T>::MARSHAL_TYPE),
                cuda_alignment(size_of::<$T>(), $count),
            ),
            plain: true, |vector: &Self| vector.to_array(), Self::from_array
        );
    )+)*};
}

vectors! {
    f32: Vec2 2, Vec3 3, Vec4 4, Quat 4;
    f64: DVec2 2, DVec3 3, DVec4 4, DQuat 4;
    i8: I8Vec2 2, I8Vec3 3, I8Vec4 4;
    u8: U8Vec2 2, U8Vec3 3, U8Vec4 4;
    i16: I16Vec2 2, I16Vec3 3, I16Vec4 4;
    u16: U16Vec2 2, U16Vec3 3, U16Vec4 4;
    i32: IVec2 2, IVec3 3, IVec4 4;
    u32: UVec2 2, UVec3 3, UVec4 4;
    i64: I64Vec2 2, I64Vec3 3, I64Vec4 4;
    u64: U64Vec2 2, U64Vec3 3, U64Vec4 4;
}

stored_as!(
    Vec3A: [f32; 3],
    Type::record(Name::builtin::<Self>("Float3A", &[]), &components::<3>(f32::MARSHAL_TYPE), 16),
    plain: true, Self::to_array, Self::from_array
);

macro_rules! matrices {
    ($($glam:ident: [$column:ident; $count:literal], plain: $plain:literal;)*) => {$(
        stored_as!(
            $glam: [$column; $count],
            Type::record(
                Name::builtin::<Self>("Matrix", &[Argument::Type(type_of::<$column>), Argument::Const($count)]),
                &[Member::new("columns", None, <[$column; $count]>::MARSHAL_TYPE)],
                1,
            ),
            plain: $plain,
            |matrix: &Self| matrix.to_cols_array_2d().map($column::from_array),
            |columns: [$column; $count]| Self::from_cols_array_2d(&columns.map(|column| column.to_array()))
        );
    )*};
}

matrices! {
    Mat2: [Vec2; 2], plain: true;
    Mat3: [Vec3; 3], plain: true;
    Mat3A: [Vec3A; 3], plain: false;
    Mat4: [Vec4; 4], plain: true;
    Affine2: [Vec2; 3], plain: false;
    Affine3A: [Vec3A; 4], plain: false;
    DMat2: [DVec2; 2], plain: true;
    DMat3: [DVec3; 3], plain: true;
    DMat4: [DVec4; 4], plain: true;
    DAffine2: [DVec2; 3], plain: false;
    DAffine3: [DVec3; 4], plain: false;
}
