//! From device bytes to a value, validating all of them.
//!
//! Reading always writes into a valid value. That makes `from_device` and `read_into` one code
//! path, lets a pointer's target be filled later, and leaves nothing half-made after an error.

mod context;
mod continuation;
mod deferred;
mod drop_stack;
mod flat;
mod holders;
mod last_holder;
mod limits;
mod order;
mod overflow;
mod pending;
pub mod placeholder;
mod reader;
mod resize;
mod text;
mod waiting;
mod weak;

pub use context::{ReadContext, ReadOptions, Residents};
pub use continuation::Continuation;
pub use drop_stack::{DropStack, dismantle};
pub use flat::{find_flat, unpack_flat};
pub use holders::{SharedTarget, replace};
pub use last_holder::release;
pub use limits::{ReadLimits, allowance};
pub use pending::Read;
pub use placeholder::Placeholders;
pub use reader::{Reader, Window};
pub use resize::resize;
pub use text::Text;
pub use weak::Leftovers;
