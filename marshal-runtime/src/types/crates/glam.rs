//! `glam`'s vectors, as CUDA's with their alignment, and its matrices as arrays of columns.

use crate::image::type_of;
use crate::layout::{Argument, Member, Name, Type};
use crate::types::stored_as::copied;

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
        copied!(
            $glam as [$T; $count],
            Type::record(
                Name::builtin::<Self>("Vector", &[Argument::Type(type_of::<$T>), Argument::Const($count)]),
                &components::<$count>(<$T>::MARSHAL_TYPE),
                cuda_alignment(size_of::<$T>(), $count),
            ),
            plain: true, zero: true, to: |vector: &Self| vector.to_array(), from: |parts| Ok(Self::from_array(parts))
        );
    )+)*};
}

macro_rules! matrices {
    ($($glam:ident: [$column:ident; $count:literal], plain: $plain:literal;)*) => {$(
        copied!(
            $glam as [$column; $count],
            Type::record(
                Name::builtin::<Self>("Matrix", &[Argument::Type(type_of::<$column>), Argument::Const($count)]),
                &[Member::new("columns", None, <[$column; $count]>::MARSHAL_TYPE)],
                1,
            ),
            plain: $plain, zero: true,
            to: |matrix: &Self| matrix.to_cols_array_2d().map($column::from_array),
            from: |columns: [$column; $count]| Ok(Self::from_cols_array_2d(&columns.map(|column| column.to_array())))
        );
    )*};
}

macro_rules! versions {
    ($($feature:literal => $glam:ident,)*) => {$(
        #[cfg(feature = $feature)]
        const _: () = {
            use ::$glam::*;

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

            copied!(
                Vec3A as [f32; 3],
                Type::record(Name::builtin::<Self>("Float3A", &[]), &components::<3>(f32::MARSHAL_TYPE), 16),
                plain: true, zero: true, to: Self::to_array, from: |parts| Ok(Self::from_array(parts))
            );

            matrices! {
                Mat2: [Vec2; 2], plain: true;
                Mat3: [Vec3; 3], plain: true;
                Mat3A: [Vec3A; 3], plain: false;
                Mat4: [Vec4; 4], plain: true;
                Affine2: [Vec2; 3], plain: false;
                Affine3: [Vec3; 4], plain: false;
                Affine3A: [Vec3A; 4], plain: false;
                DMat2: [DVec2; 2], plain: true;
                DMat3: [DVec3; 3], plain: true;
                DMat4: [DVec4; 4], plain: true;
                DAffine2: [DVec2; 3], plain: false;
                DAffine3: [DVec3; 4], plain: false;
            }
        };
    )*};
}

versions! {
    "glam" => glam,
    "glam-033" => glam_033,
    "glam-032" => glam_032,
}
