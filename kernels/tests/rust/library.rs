//! As ../library.cu.

use crate::types::Library;
use crate::types::marshal::{BFloat16, Box, Half, Optional};

pub fn first_wrong_line(v: &Library) -> u64 {
    check!(Box::as_ptr(&v.shared[0]) == Box::as_ptr(&v.shared[1]) && v.shared[1][1] == 2);
    check!(v.shared_slice.as_ref().is_some_and(|items| items[1] == 4) && *v.shared_str.1 == "text");
    check!(v.cows.0 == "cow" && v.cows.1[0] == 5 && *v.cows.2 == 6 && v.deque.iter().copied().eq(1..4));
    check!(v.non_zero.0 == 7 && v.non_zero.1 == Optional::Some(-8));
    check!(
        (v.ranges.0.end, v.ranges.1.start, v.ranges.2.start, v.ranges.3.end, v.ranges.4.end)
            == (2, -3, 5, 6, 7)
    );

    check!(v.by_number.get(&-98).is_some_and(|text| *text == "-49") && !v.by_number.contains(&3));
    check!(
        ["", "a", "ab", "b", "é"]
            .iter()
            .all(|&key| v.by_name.get(key).is_some_and(|len| len[0] == key.len() as u8))
    );
    check!(v.by_name.get("aa").is_none() && v.by_wide.index_of(&(1 << 70)) == Some(2));
    check!(v.sets.0.contains(&u64::MAX) && !v.sets.0.contains(&2) && v.sets.1.contains("x"));

    check!(f32::from(v.halves.0) == 1.5 && f32::from(v.halves.1) == -2.5 && v.halves.2 == 1 << 40);
    check!((0..0x7c01).all(|bits| Half::from(-f32::from(Half(bits))).0 == bits | 0x8000));
    check!((0..0x7f81).all(|bits| BFloat16::from(f32::from(BFloat16(bits))).0 == bits));
    check!(
        Half::from(2049.0).0 == 0x6800 && Half::from(2051.0).0 == 0x6802 && BFloat16::from(259.0).0 == 0x4382
    );
    check!(v.complex.1.im == 2.0 && v.complex.2.re == 3.0);
    check!(
        v.vectors.1.y == 2.0
            && v.vectors.3.z == 8.0
            && v.vectors.5.w == 1.0
            && v.vectors.7.w == 1.0
            && v.vectors.8.z == 3
    );
    check!(
        v.matrices.0.columns[1].x == 3.0
            && v.matrices.2.columns[3].y == 5.0
            && v.matrices.4.columns[3].z == 11.0
    );
    check!(v.positions.columns().z()[1] == 3.0 && v.grid[[1, 0]] == 4.0 && v.grid.shape[1] == 3);
    check!(
        v.hits.len() == 1
            && v.hits.capacity() == 3
            && v.scratch.iter().sum::<u64>() == 0
            && v.scratch.len() == 5
    );
    check!(v.elsewhere as usize == 0x1000 && v.step == 0.25);
    0
}
