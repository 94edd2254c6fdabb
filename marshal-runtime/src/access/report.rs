//! Where the bytes of a value on a device are.

use std::fmt;

use crate::layout::{Kind, Type};
use crate::walk::{Tally, Usage};

/// Where a value's bytes are, by field path, from [`OnDevice::report`](crate::OnDevice::report).
///
/// It is for people to read: print it. The format can change.
#[derive(Clone, Debug)]
pub struct Report {
    rows: Vec<Row>,
    size: usize,
}

/// What one pointer field leads to, in all the elements that have it.
#[derive(Clone, Debug)]
struct Row {
    name: String,
    tally: Tally,
    padding: usize,
}

impl Report {
    /// For an image of `size` bytes.
    pub(super) fn new(usage: Usage, size: usize) -> Self {
        let mut used: Vec<_> = usage.rows.into_iter().filter(|row| row.tally.arrays > 0).collect();
        used.sort_by(|a, b| a.path.cmp(&b.path));
        let rows = used.into_iter().enumerate().map(|(number, row)| Row {
            padding: row.tally.elements * (row.element.size - used_bytes(row.element)),
            tally: row.tally,
            name: match number {
                0 => "(root)".to_owned(),
                _ if row.path.is_empty() => "(its target)".to_owned(),
                _ => row.path,
            },
        });
        Self { rows: rows.collect(), size }
    }
}

/// The bytes of `ty` that are not padding. An enum counts as its largest variant.
fn used_bytes(ty: &Type) -> usize {
    match ty.kind {
        Kind::Array(element, len) => len * used_bytes(element),
        Kind::Optional(value) => 1 + used_bytes(value),
        Kind::Struct(_, members) => members.iter().map(|member| used_bytes(member.ty)).sum(),
        Kind::Enum { tag, variants, .. } => {
            tag.size + variants.iter().map(|variant| used_bytes(variant.body.ty)).fold(0, usize::max)
        }
        _ => ty.size,
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const REST: &str = "(between arrays)";
        /// Caps the path column, so that one very long path does not widen every row.
        const WIDEST: usize = 120;
        let width =
            self.rows.iter().map(|row| row.name.chars().count()).fold(REST.len(), usize::max).min(WIDEST);
        let mut line = |path: &str, [arrays, elements, bytes, padding]: [&dyn fmt::Display; 4]| {
            let text = format!("{path:width$} {arrays:>10} {elements:>12} {bytes:>14} {padding:>12}");
            writeln!(f, "{}", text.trim_end())
        };
        line("field", [&"arrays", &"elements", &"bytes", &"padding"])?;
        for Row { name, tally: Tally { arrays, elements, bytes }, padding } in &self.rows {
            line(name, [arrays, elements, bytes, padding])?;
        }
        let rest = self.rows.iter().fold(self.size, |rest, row| rest.saturating_sub(row.tally.bytes));
        line(REST, [&"", &"", &rest, &rest])?;
        line(
            "(total)",
            [&"", &"", &self.size, &(rest + self.rows.iter().map(|row| row.padding).sum::<usize>())],
        )
    }
}
