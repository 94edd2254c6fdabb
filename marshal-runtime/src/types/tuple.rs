//! Tuples: structs with the members `_0`, `_1` and so on.

use super::record::{builtin, record};
use crate::layout::Name;

macro_rules! tuple {
    ($($T:ident $index:tt $accessor:ident),+) => {
        record!(
            [$($T),+] ($($T,)+),
            Name { builtin: false, ..builtin!("Tuple", $($T),+) },
            1,
            { $($index $index $accessor: $T),+ }
        );
    };
}

tuple!(A 0 _0);
tuple!(A 0 _0, B 1 _1);
tuple!(A 0 _0, B 1 _1, C 2 _2);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6, H 7 _7);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6, H 7 _7, I 8 _8);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6, H 7 _7, I 8 _8, J 9 _9);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6, H 7 _7, I 8 _8, J 9 _9, K 10 _10);
tuple!(A 0 _0, B 1 _1, C 2 _2, D 3 _3, E 4 _4, F 5 _5, G 6 _6, H 7 _7, I 8 _8, J 9 _9, K 10 _10, L 11 _11);
