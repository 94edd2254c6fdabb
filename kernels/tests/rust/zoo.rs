//! As ../zoo.cu.

use crate::types::marshal::Optional;
use crate::types::{Bvh, Level, Material, Zoo};

pub fn first_wrong_line(v: &Zoo) -> u64 {
    check!((v.signed.0, v.signed.1, v.signed.2, v.signed.3, v.signed.4) == (-1, -2, -3, -4 << 40, -5));
    check!(v.signed.5 == -6 << 64 | 7 && v.unsigned.5 == 8 << 64 | 9);
    check!(
        (v.unsigned.0, v.unsigned.1, v.unsigned.2, v.unsigned.3, v.unsigned.4) == (!0, !0, !0, !0, 1 << 40)
    );
    check!((v.others.0, v.others.1, v.others.2, v.others.3) == (1.5, 2.5, true, '🦀'));
    check!(
        v.grid[1][0] == 4 && v.vectors.len() == 2 && v.vectors[1][2] == 3.0 && v.boxed_slice[1..][0] == 20
    );
    check!(v.strings[0].is_empty() && v.strings[1] == "é\0x" && v.boxed_str.ends_with(|last| last == 'c'));
    check!(v.boxed.0 == 1 && v.boxed.1[0] == 2 && v.present.as_deref() == Some(&11) && v.absent.is_none());
    check!(v.optional == Optional::Some(0.25) && v.flag == Optional::Some(()) && v.units.iter().count() == 5);
    check!(matches!(v.nested, Optional::Some(Some(_))) && v.aligned.0[3] == 4.0);

    check!(v.level == Level::Middle && v.level as i8 == -1);
    let [Material::Matte(colour), Material::Glass { tint, .. }, Material::Textured(bytes), Material::Mirror] =
        &v.materials[..]
    else {
        return line!().into();
    };
    check!(colour[2] == 0.5 && *tint == 0.75 && bytes[1] == 8);
    check!(
        matches!(&v.bvh, Bvh::Split { right, .. } if matches!(&**right, Bvh::Leaf(items) if items[2] == 5))
    );

    let records = v.columns.records.columns();
    check!(v.columns.records.len() == 3 && records.id()[2] == 2 && records.mass()[1] == 0.5);
    check!(
        records.at().x()[2] == 2.0 && records.trail().at(1).x()[2] == 4.0 && records.trail().at(0).seen()[2]
    );
    check!(records.tensor().at(2).at(1)[1] == 6 && records.level()[0] == Level::High);

    check!(v.count == 2 && unsafe { *v.counted.add(1) } == 7.0 && v.atom.serial == 12);
    check!((v.r#type, v.class, v.class_, v.größe) == (1, 2, 3, 4));
    0
}
