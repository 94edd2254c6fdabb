//! From a value to bytes: measure it, place its parts, cut them into pieces, and write each.

mod block;
mod flat;
mod grain;
pub mod items;
mod measure;
mod packer;
mod piece;
mod plan;
mod rounds;
mod sharing;

pub use flat::pack_flat;
pub use grain::Grain;
pub use items::Items;
pub use plan::Plan;
