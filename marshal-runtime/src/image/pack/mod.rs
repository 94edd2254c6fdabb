//! From a value to bytes: measure it, place its parts, cut them into pieces, and write each.

mod block;
mod flat;
mod group;
mod holder;
mod inner;
pub mod items;
mod locks;
mod measure;
mod packer;
mod piece;
mod plan;
mod positions;
mod referents;
mod rounds;
mod shared;
mod sharing;
mod small;
mod split_limits;
mod zero_copy;

pub use flat::{pack_flat, pack_row};
pub use holder::Holder;
pub use items::Items;
pub use locks::Lock;
pub use piece::UploadPiece;
pub use plan::Plan;
pub use referents::{Erased, Outside, Referent};
pub use small::pack_small;
pub use split_limits::SplitLimits;
pub use zero_copy::ListedRuns;
