//! What users hold of a value on a device: the handle, its fields, and cudarc's view of them.

#[doc(hidden)]
pub mod adapter;
mod bounds;
mod count;
mod cuda;
mod deep;
mod field;
mod guard;
mod handle;
mod place;
mod relocate;
mod report;
mod resolve;
mod store;

pub use adapter::Adapter;
pub use bounds::{ReadBack, ReadInto, Root};
pub use cuda::{CudaMut, CudaRef};
pub use deep::DeviceDeep;
pub use field::{Field, FieldMut, Paths};
pub use guard::Guard;
pub use handle::OnDevice;
pub use place::Place;
pub use report::Report;
pub use store::Store;
