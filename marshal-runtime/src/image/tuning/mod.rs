//! Tricks for the caches and the allocator. None changes a result, and each stays only while it gains 5%.
//!
//! A gain is the time without the trick over the time with it, on the benchmark's row that gains most.
//! The machine was an H100 with 16 cores. The last six rows are from an H200, and "on two" is the host device on two cores.
//!
//! | trick | row | gain with glibc | with mimalloc |
//! |---|---|---|---|
//! | `cache::stream` | protein-small `update` | 1.86 | 1.83 |
//! | `cache::demote` | protein-large `update` | 1.46 | 1.39 |
//! | `prefetch::value` | tree `update` | 2.25 | 2.37 |
//! | `prefetch::buffer` | tree `update` | 1.10 | 1.08 |
//! | `prefetch::later_blocks` | shuffled residues, growing `read_into` | 1.09 | 1.12 |
//! | `prefetch::earlier_blocks` | strings `from_device` | 1.27 | 1.06 |
//! | `prefetch::lines`, for columns | soa `update` | 1.15 | 1.11 |
//! | `prefetch::lines`, for recycled blocks | shuffled strings, growing `read_into` | 1.15 | 1.08 |
//! | `pages::ask_for_huge_pages` | flat `from_device` | 1.41 | 0.98 |
//! | `pages::zeroed` | flat `from_device` | 1.24 | 0.27, a loss |
//! | `short::copy` | strings `update` | 1.11 | 1.10 |
//! | `short::assign` | strings `read_into` | 2.25 | 2.28 |
//! | `prefetch::later_text` | shuffled strings, later `read_into` | 1.11 | 1.12 |
//! | `Recycler` | shuffled residues, growing `read_into` | 49 | 46 |
//! | `arenas::merge_freed_blocks` | tree `from_device` | 2.65 | 1.12 |
//! | `pages::with_capacity` | table `update` | 1.57 | 1.52 |
//! | `prefetch::later_target` | scattered-residues `update` | 1.11 | 1.09 |
//! | `prefetch::target`, for groups | arcs `update` | 1.05; 1.15 on two | 1.01 |
//! | `prefetch::later` | index `update` | 1.01; 1.28 on two | 1.02 |
//! | `prefetch::lines`, for sorting | index `update` | 0.99; 1.12 on two | 0.98 |
//! | `arenas::own_vec` | strings `from_device`, after residues | 1.31 | 1.06 |

pub mod arenas;
pub mod cache;
pub mod pages;
pub mod prefetch;
mod recycler;
pub mod short;

pub use recycler::Recycler;
