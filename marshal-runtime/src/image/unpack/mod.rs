//! From bytes to a value, trusting none of them.
//!
//! Reading always writes into a valid value. That makes `from_device` and `read_into` one code
//! path, lets a pointer's target be filled later, and leaves nothing half-made after an error.

mod audit;
pub mod blank;
mod continuation;
mod deferred;
mod last_holder;
mod order;
mod pending;
mod pile;
mod reader;
mod spare;
mod text;

pub use audit::{Audit, allowance};
pub use blank::Blanks;
pub use continuation::Continuation;
pub use last_holder::release;
pub use pending::{Pending, Read};
pub use pile::{Pile, dismantle};
pub use reader::{Reader, Window, find_flat, resize, unpack_flat};
pub use text::Text;
