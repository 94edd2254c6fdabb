//! How many bytes each pointer field of a value leads to, in all the elements that have it.

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use crate::layout::Type;

/// The first row is the root.
pub struct Usage {
    pub rows: Vec<Row>,
    by_field: FxHashMap<(usize, String), usize>,
}

pub struct Row {
    pub path: String,
    pub element: &'static Type,
    pub tally: Tally,
    parent: Option<usize>,
    /// The row that its elements' pointers are listed under: the highest on the way to it that has the same
    /// elements. A recursion's levels all count there.
    pub(super) heading: usize,
}

/// As walk.cuh has it.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Tally {
    pub arrays: usize,
    pub elements: usize,
    pub bytes: usize,
}

impl Tally {
    pub(super) fn add(&mut self, elements: usize, bytes: usize) {
        self.arrays += 1;
        self.elements = self.elements.saturating_add(elements);
        self.bytes = self.bytes.saturating_add(bytes);
    }
}

impl Usage {
    pub(super) fn new(root: &'static Type) -> Self {
        let row =
            Row { path: String::new(), element: root, tally: Tally::default(), parent: None, heading: 0 };
        Self { rows: vec![row], by_field: FxHashMap::default() }
    }

    /// The number of the row for `field`, which leads to `element`s, under the row `parent`.
    pub(super) fn row(&mut self, parent: usize, field: String, element: &'static Type) -> usize {
        let rows = &mut self.rows;
        *self.by_field.entry((parent, field)).or_insert_with_key(|(_, field)| {
            let (above, identity) = (&rows[parent].path, element.identity());
            let dot = if above.is_empty() || field.is_empty() || field.starts_with('[') { "" } else { "." };
            let way = std::iter::successors(Some(parent), |&row| rows[row].parent);
            let heading = way.filter(|&row| rows[row].element.identity() == identity).last();
            let (path, heading) = (format!("{above}{dot}{field}"), heading.unwrap_or(rows.len()));
            rows.push(Row { path, element, tally: Tally::default(), parent: Some(parent), heading });
            rows.len() - 1
        })
    }
}
