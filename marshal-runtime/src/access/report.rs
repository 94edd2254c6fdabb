//! Where the bytes of a value on a device are.

use std::collections::{HashMap, VecDeque};
use std::fmt;

use crate::error::{FieldPath, Result};
use crate::image::{Found, Survey};
use crate::layout::{Bounds, Form, Kind, Type};

/// Where a value's bytes are, by field path, from [`OnDevice::report`](crate::OnDevice::report).
///
/// It is for people to read: print it. The format can change.
#[derive(Clone, Debug)]
pub struct Report {
    rows: Vec<Row>,
    size: usize,
}

/// What one pointer field leads to, in all the elements that have it.
#[derive(Clone, Debug, Default)]
struct Row {
    path: String,
    parent: Option<usize>,
    /// The type of its elements.
    element: String,
    arrays: usize,
    elements: usize,
    bytes: usize,
    padding: usize,
}

impl Report {
    pub(super) fn new(root: &'static Type, image: &[u8], bounds: &Bounds) -> Result<Self> {
        let mut report = Self { rows: vec![Row::new(String::new(), None, root)], size: bounds.size };
        report.rows[0].add(root, 1, root.size);
        let (mut survey, mut by_field) = (Survey::new(root, image, bounds), HashMap::new());
        // The row under which each array's pointers are listed, in the order of the survey's visits.
        let mut parents = VecDeque::from([0]);
        while let Some(parent) = parents.pop_front() {
            survey.visit_next(|Found { trail, link, is_new, .. }| {
                if !is_new {
                    return;
                }
                let field = FieldPath::default().along(trail).for_all_indices();
                let row = *by_field
                    .entry((parent, field))
                    .or_insert_with_key(|(_, field)| report.add_row(parent, field, link.target));
                let bytes = link.room().saturating_mul(link.target.size);
                let bytes = bytes.saturating_add(usize::from(link.form == Form::Text));
                report.rows[row].add(link.target, link.len, bytes.min(bounds.size));
                parents.extend((!link.target.flat).then(|| report.first_of_its_type(row)));
            })?;
        }
        Ok(report)
    }

    fn add_row(&mut self, parent: usize, field: &str, element: &Type) -> usize {
        let above = &self.rows[parent].path;
        let dot = if above.is_empty() || field.is_empty() || field.starts_with('[') { "" } else { "." };
        self.rows.push(Row::new(format!("{above}{dot}{field}"), Some(parent), element));
        self.rows.len() - 1
    }

    /// The highest row on the way to `row` with the same elements. A recursion's levels all count there.
    fn first_of_its_type(&self, row: usize) -> usize {
        let way = std::iter::successors(Some(row), |&row| self.rows[row].parent);
        way.filter(|&above| self.rows[above].element == self.rows[row].element).last().unwrap_or(row)
    }
}

/// Text that tells `ty` from every type that it contains.
fn describe(ty: &Type) -> String {
    match ty.kind {
        Kind::Struct(name, _) | Kind::Enum { name, .. } => (name.rust)().to_owned(),
        Kind::Array(element, len) => format!("[{}; {len}]", describe(element)),
        Kind::Optional(value) => format!("?{}", describe(value)),
        Kind::Pointer(_, target) => format!("*{}", describe(target())),
        Kind::Empty | Kind::Scalar { .. } | Kind::Opaque | Kind::Address(_) => String::new(),
    }
}

impl Row {
    fn new(path: String, parent: Option<usize>, element: &Type) -> Self {
        Self { path, parent, element: describe(element), ..Self::default() }
    }

    fn add(&mut self, element: &Type, len: usize, bytes: usize) {
        self.arrays += 1;
        self.elements = self.elements.saturating_add(len);
        self.bytes = self.bytes.saturating_add(bytes);
        self.padding += len * (element.size - used_bytes(element));
    }
}

/// The bytes of `ty` that are not padding, if it is an enum in its largest variant.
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
        /// A longer path pushes its own figures to the right, and no others.
        const WIDEST: usize = 120;
        let width =
            self.rows.iter().map(|row| row.path.chars().count()).fold(REST.len(), usize::max).min(WIDEST);
        let mut line = |path: &str, [arrays, elements, bytes, padding]: [&dyn fmt::Display; 4]| {
            let text = format!("{path:width$} {arrays:>10} {elements:>12} {bytes:>14} {padding:>12}");
            writeln!(f, "{}", text.trim_end())
        };
        line("field", [&"arrays", &"elements", &"bytes", &"padding"])?;
        let mut rows: Vec<_> = self.rows.iter().collect();
        rows.sort_by_key(|row| &row.path);
        for Row { path, parent, arrays, elements, bytes, padding, .. } in rows {
            let name = if parent.is_none() {
                "(root)"
            } else if path.is_empty() {
                "(its target)"
            } else {
                path
            };
            line(name, [arrays, elements, bytes, padding])?;
        }
        let rest = self.rows.iter().fold(self.size, |rest, row| rest.saturating_sub(row.bytes));
        line(REST, [&"", &"", &rest, &rest])?;
        line(
            "(total)",
            [&"", &"", &self.size, &(rest + self.rows.iter().map(|row| row.padding).sum::<usize>())],
        )
    }
}
