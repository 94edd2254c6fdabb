//! From a value to bytes: measure it, place its parts, cut them into pieces, and write each.

mod block;
mod flat;
pub mod items;
mod measure;
mod packer;
mod piece;
mod plan;
mod rounds;
mod sharing;
mod split_limits;

pub use flat::pack_flat;
pub use items::Items;
pub use plan::Plan;
pub use split_limits::SplitLimits;
