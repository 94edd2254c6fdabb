//! As ../others.cu.

use core::cmp::Reverse;

use crate::types::marshal::{Box, Duration, Slice, Str};
use crate::types::{Link, Others, Result_u16_Str, Tuple_u8_i8};

pub fn first_wrong_line(v: &Others) -> u64 {
    check!(v.label.to_bytes()[1] == b'b' && v.label.count_bytes() == 3 && v.no_label.is_none());
    check!(v.mesh[2] == 3 && v.weak.as_ref().map(|weak| Box::as_ptr(weak)) == Some(Box::as_ptr(&v.strong)));
    check!(**v.strong == 4 && v.locked[0] == 5 && v.atomic == 6 && v.wrapping == 7);
    check!(v.step == Duration { secs: 8, nanos: 9 } && v.heap[0].0 == 10 && v.reversed.contains(&Reverse(3)));
    check!(matches!(&v.results, [Result_u16_Str::Ok(11), Result_u16_Str::Err(text)] if *text == "no"));
    check!(v.small[1] == 13 && v.bytes[0] == 14 && v.id.bytes[15] == 15 && v.floats.contains(&f32::NAN));
    check!(v.pairs.contains(&Tuple_u8_i8(1, -1)) && !v.pairs.contains(&Tuple_u8_i8(1, 0)));
    check!(
        v.indexed[0].key == "z" && v.indexed.get("a") == Some(&17) && v.indexed_set.index_of(&1) == Some(1)
    );
    check!(v.slots.get(v.keys[1]).is_some_and(|value| **value == 18) && v.slots.get(v.keys[0]).is_none());
    check!(v.slots.contains(v.keys[1]) && !v.slots.contains(v.keys[0]));
    check!(v.pose.translation.columns[0][2] == 19.0 && v.matrix[[0, 1]] == 20 && v.tensor[[1]] == 22);
    0
}

pub fn past_the_end(v: &Others) -> u64 {
    v.rows[v.rows[0].len() + 100].len() as u64
}

/// Returns how many requests found no room.
pub fn build(v: &mut Others) -> u64 {
    let Others { arena, list, rows, text, hits, .. } = v;
    for number in 0..100 {
        let Ok(link) = arena.make(Link { number, name: Str::default(), next: list.take() }) else { return 1 };
        *list = Some(link);
        if arena.push(&mut rows[0], number).is_err() || !arena.push_str(text, "é") {
            return 1;
        }
    }
    if !arena.resize_with(rows, 3, Slice::default) || !arena.resize_with(&mut rows[2], 2, || 7) {
        return 1;
    }
    *v.indexed.get_mut("z").unwrap() += 1;
    (0..3).filter(|&hit| hits.push(hit).is_err()).count() as u64
}
