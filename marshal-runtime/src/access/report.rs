//! Where the bytes of a value on a device are.

use std::collections::HashMap;
use std::fmt;

use crate::error::{FieldPath, Result};
use crate::image::{Found, Survey};
use crate::layout::{Bounds, Form, Kind, Region, Type};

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
    /// The type of its elements, if they can lead to more of their own kind.
    named: Option<&'static str>,
    arrays: usize,
    elements: usize,
    bytes: usize,
    padding: usize,
}

impl Report {
    pub(super) fn new(root: &'static Type, image: &[u8], bounds: &Bounds) -> Result<Self> {
        let mut report = Self { rows: vec![Row::new(String::new(), None, root)], size: bounds.size };
        report.rows[0].add(root, 1, root.size);
        let (mut survey, mut by_field) = (Survey::new(image, bounds), HashMap::new());
        let mut unvisited = vec![(Region::array(root, 0, 1), Form::One, 0)];
        while let Some((region, form, parent)) = unvisited.pop() {
            let found = survey.visit(&region, form, &FieldPath::default())?.1.into_iter();
            for Found { path, link, target, .. } in found.filter(|found| found.is_new) {
                let row =
                    *by_field.entry((parent, path.for_all_indices())).or_insert_with_key(|(_, field)| {
                        let above = &report.rows[parent].path;
                        let dot = if above.is_empty() || field.is_empty() || field.starts_with('[') {
                            ""
                        } else {
                            "."
                        };
                        report.rows.push(Row::new(format!("{above}{dot}{field}"), Some(parent), target.ty));
                        report.rows.len() - 1
                    });
                let bytes = link
                    .room()
                    .saturating_mul(target.ty.size)
                    .saturating_add(usize::from(link.form == Form::Text));
                report.rows[row].add(target.ty, link.len, bytes.min(bounds.size));
                if !target.ty.flat {
                    unvisited.push((target, link.form, report.first_of_its_type(row)));
                }
            }
        }
        Ok(report)
    }

    /// The highest row on the way to `row` with the same elements. A recursion's levels all count there.
    fn first_of_its_type(&self, row: usize) -> usize {
        let (named, way) =
            (self.rows[row].named, std::iter::successors(Some(row), |&row| self.rows[row].parent));
        way.filter(|&above| named.is_some() && self.rows[above].named == named).last().unwrap_or(row)
    }
}

impl Row {
    fn new(path: String, parent: Option<usize>, element: &Type) -> Self {
        let named = match element.kind {
            Kind::Struct(name, _) | Kind::Enum { name, .. } => Some((name.rust)()),
            _ => None,
        };
        Self { path, parent, named, ..Self::default() }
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
        let width = self.rows.iter().map(|row| row.path.chars().count()).fold(REST.len(), usize::max);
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
