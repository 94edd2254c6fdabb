//! What the benchmarks of transfers share.

pub mod operations;
pub mod table;
pub mod timing;
