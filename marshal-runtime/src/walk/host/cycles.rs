//! Finds cycles through shared targets. Any other cycle exceeds the limit on aliasing.

use super::trace::Trace;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    UnderWay,
    Done,
}

pub fn refuse(trace: &Trace) -> Result<()> {
    let targets = &trace.targets;
    if targets.iter().enumerate().all(|(number, target)| target.original == number || target.ty.flat) {
        return Ok(());
    }
    let first_child = |parent| 1 + targets[1..].partition_point(|target| target.parent < parent);
    let (mut visits, mut stack) = (vec![Visit::NotYet; targets.len()], vec![(0, first_child(0))]);
    while let Some((parent, child)) = stack.pop() {
        let Some(target) = targets.get(child).filter(|target| target.parent == parent) else {
            visits[parent] = Visit::Done;
            continue;
        };
        visits[parent] = Visit::UnderWay;
        stack.push((parent, child + 1));
        match visits[target.original] {
            Visit::NotYet => stack.push((target.original, first_child(target.original))),
            Visit::UnderWay => {
                let reason = "it leads back to itself: the pointers form a cycle";
                return Err(Error::data(&trace.path_to(child)?, reason));
            }
            Visit::Done => {}
        }
    }
    Ok(())
}
