//! Whatever kernels, drivers and adapters do, a read gives the right value or an error.

mod concurrency;
mod depth;
mod drop_order;
mod faults;
mod finding_bugs;
mod illegal;
mod legal;
mod properties;
mod proportion;
mod scratch;
mod shuffled;
