//! `hashbrown`'s maps and sets, as std's.

use hashbrown::{HashMap, HashSet};

crate::types::map::hashed!(HashMap, HashSet);
