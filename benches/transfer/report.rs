//! The results, as Markdown tables.

use anyhow::Result;

use crate::common::operations::{OPERATIONS, Times};
use crate::common::table::{figure, heading, line, table};
use crate::compare::{MOST_POINTERS, Row};

/// What a shape's operations should take at most.
#[derive(Clone, Copy)]
pub enum Target {
    None,
    /// Multiples of the link, up and down. `from_device` gets the link plus 1.2 parallel clones.
    Large(f64, f64),
    /// As `Large`, but `from_device` gets rkyv's time over the third number.
    Linked(f64, f64, f64),
    /// As `Large`, with no target for `from_device`.
    Irregular(f64, f64),
    /// 1.25 times the link and the sort. `from_device` gets 1.5 times what collecting takes.
    Map,
    /// As `Large`, but `from_device` must only beat the other ways.
    Small(f64, f64),
    /// Multiples of one plain copy.
    Tiny,
}

impl Target {
    fn of(self, row: &Row, operation: usize) -> Option<f64> {
        let at = |times: Option<Times>| times.map(|times| times[operation]);
        match (self, operation) {
            (Self::None, _) => None,
            (Self::Tiny, _) => Some(row.plain?[[0, 0, 2, 3][operation]] * [1.25, 1.25, 1.25, 1.5][operation]),
            (Self::Map, 3) => Some(1.5 * row.collected?),
            (Self::Map, _) => Some(1.25 * (at(row.link)? + row.sorted?)),
            (
                Self::Large(up, down)
                | Self::Linked(up, down, _)
                | Self::Irregular(up, down)
                | Self::Small(up, down),
                ..3,
            ) => Some([up, up, down][operation] * at(row.link)?),
            (Self::Irregular(..), _) => None,
            (Self::Large(..), _) => Some(at(row.link)? + 1.2 * row.parallel_clone?),
            (Self::Linked(.., share), _) => Some(at(row.rkyv)? / share),
            (Self::Small(..), _) => Some(at(row.per_pointer)?.min(at(row.rkyv)?)),
        }
    }
}

const COLUMNS: [&str; 11] = [
    "shape",
    "operation",
    "marshal",
    "target",
    "link",
    "x link",
    "2 threads",
    "plain copy",
    "per-pointer",
    "hand pool",
    "rkyv",
];

/// Prints each shape as soon as it has been timed, since the whole takes many minutes.
pub fn print<'a>(rows: impl Iterator<Item = Result<(&'a str, Target, Row)>>) -> Result<()> {
    let mut sizes = Vec::new();
    for timed in rows {
        let (name, target, row) = timed?;
        if sizes.is_empty() {
            heading(&COLUMNS, 2);
        }
        for (operation, time) in
            row.marshal.iter().enumerate().filter_map(|(index, time)| Some((index, (*time)?)))
        {
            let at = |times: Option<Times>| times.map(|times| times[operation]);
            let partial = if row.pointers > MOST_POINTERS { "*" } else { "" };
            let target = target.of(&row, operation);
            line(&[
                name.to_owned(),
                OPERATIONS[operation].to_owned(),
                figure(Some(time)),
                figure(target) + if target.is_some_and(|target| time > target) { " missed" } else { "" },
                figure(at(row.link)),
                figure(at(row.link).map(|link| time / link)),
                figure(at(row.two_threads)),
                figure(at(row.plain)),
                figure(at(row.per_pointer)) + partial,
                figure(at(row.hand_pool)),
                figure(at(row.rkyv)),
            ]);
        }
        sizes.push(vec![
            name.to_owned(),
            figure(Some(row.bytes as f64 / 1e6)),
            figure(Some(row.cold)),
            figure(row.parallel_clone),
        ]);
    }
    if !sizes.is_empty() {
        table(&["shape", "MB", "cold to_device", "parallel clone"], &sizes);
    }
    Ok(())
}
