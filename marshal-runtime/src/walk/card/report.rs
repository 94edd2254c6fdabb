//! The table by which the card finds a target's row in a report.

use rustc_hash::FxHashMap;

use super::Stop;
use crate::error::{FieldPath, Step};
use crate::layout::{Form, Schema};
use crate::walk::Usage;

/// A type can have far more fields, counted by their paths, than any of its values uses.
const MOST_ENTRIES: usize = 1 << 14;

/// Gives `usage` a row for every field that a value could have, and returns the `ReportEntry`s for them.
pub fn table(schema: &Schema, usage: &mut Usage) -> Result<Vec<[u32; 2]>, Stop> {
    let mut table =
        Table { schema, entries: vec![[0; 2]], offsets: FxHashMap::default(), unfilled: Vec::new() };
    table.entries[0] = [0, table.offset_for((0, schema.target_of(0), false))];
    while let Some(((heading, element, is_array), offset)) = table.unfilled.pop() {
        for pointer in schema.pointers.iter().filter(|pointer| pointer.element == element) {
            let mut field = FieldPath::default();
            is_array
                .then_some(&Step::Every)
                .into_iter()
                .chain(&pointer.steps)
                .for_each(|step| field.push(*step));
            let row = usage.row(heading, field.to_string(), pointer.target);
            let below = (usage.rows[row].heading, schema.target_of(pointer.node), pointer.form != Form::One);
            let entry = [row as u32, table.offset_for(below)];
            table.entries[offset.wrapping_add(pointer.node as u32) as usize] = entry;
        }
        if table.entries.len() > MOST_ENTRIES {
            return Err(Stop::NeedsHost);
        }
    }
    Ok(table.entries)
}

/// Elements whose pointers have the same rows: the row that those are under, the node of the elements' type, and
/// whether they have indices.
type Group = (usize, usize, bool);

struct Table<'a> {
    schema: &'a Schema,
    entries: Vec<[u32; 2]>,
    offsets: FxHashMap<Group, u32>,
    unfilled: Vec<(Group, u32)>,
}

impl Table<'_> {
    /// What gives the entry of one of the group's pointers when it is added, with wrapping, to its node.
    fn offset_for(&mut self, group @ (_, element, _): Group) -> u32 {
        *self.offsets.entry(group).or_insert_with(|| {
            let pointers = self.schema.pointers.iter().filter(|pointer| pointer.element == element);
            let nodes = pointers.map(|pointer| pointer.node + 1 - element).max().unwrap_or(0);
            let offset = self.entries.len().wrapping_sub(element) as u32;
            self.entries.resize(self.entries.len() + nodes, [0; 2]);
            self.unfilled.push((group, offset));
            offset
        })
    }
}
