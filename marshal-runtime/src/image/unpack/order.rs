//! The order in which the deferred parts of a read can be finished.

use crate::error::{Error, FieldPath, Result};

/// The number of a unit of deferred work: an `Arc`'s target, or the parts of a conversion. It is higher than
/// that of the scope it was first reached from, and the root's is 0.
pub type Scope = usize;

pub struct Edge {
    pub outer: Scope,
    pub inner: Scope,
    /// The pointer's path, for the error. Set only if the edge leads to an earlier scope, as one edge of
    /// every cycle must.
    pub holder: Option<FieldPath>,
}

/// Sorts the scopes `0..count` so that each comes after all that it holds. Fails on a cycle.
pub fn inner_first(count: usize, mut edges: Vec<Edge>) -> Result<Vec<Scope>> {
    if edges.iter().all(|edge| edge.outer < edge.inner) {
        return Ok((0..count).rev().collect());
    }
    edges.sort_unstable_by_key(|edge| edge.inner);
    let mut unfinished = vec![0usize; count];
    edges.iter().for_each(|edge| unfinished[edge.outer] += 1);
    let mut order: Vec<_> = (0..count).filter(|&scope| unfinished[scope] == 0).collect();
    let mut done = 0;
    while let Some(&scope) = order.get(done) {
        let first = edges.partition_point(|edge| edge.inner < scope);
        for edge in edges[first..].iter().take_while(|edge| edge.inner == scope) {
            unfinished[edge.outer] -= 1;
            order.extend((unfinished[edge.outer] == 0).then_some(edge.outer));
        }
        done += 1;
    }
    if order.len() == count {
        return Ok(order);
    }

    // Every unfinished scope holds another, so `count` steps along such edges end on a cycle.
    let mut onward = vec![None; count];
    for edge in edges.iter().filter(|edge| unfinished[edge.inner] > 0) {
        onward[edge.outer] = Some(edge);
    }
    let steps = std::iter::successors(onward.iter().find_map(|edge| *edge), |edge| onward[edge.inner]);
    let holder = steps.skip(count).find_map(|edge| edge.holder.as_ref());
    Err(Error::data(
        holder.expect("the steps never end"),
        "it leads back to itself: the pointers form a cycle",
    ))
}
