//! What the benchmarks of transfers share.

#![allow(dead_code, reason = "each benchmark uses a part")]

pub mod operations;
pub mod shapes;
pub mod table;
pub mod timing;
