//! What users hold of a value on a device: the handle, its fields, and cudarc's view of them.

#[doc(hidden)]
pub mod adapter;
mod attachments;
mod bounds;
mod count;
mod cuda;
mod cursor;
mod deep;
mod field;
mod field_value;
mod foreign;
mod guard;
mod handle;
mod image_bytes;
mod line_cache;
mod member;
mod place;
mod ragged;
mod read;
mod read_fields;
mod reclaim;
mod relocate;
mod repack;
mod report;
mod resident;
mod root_copy;
mod store;
mod tensor;

pub use adapter::Adapter;
pub use attachments::Attachments;
pub use bounds::{ReadBack, ReadInto, Root};
pub use cuda::{CudaMut, CudaRef};
pub use cursor::{Cursor, FollowedPointer, path_of};
pub use deep::DeviceDeep;
pub use field::{Field, FieldMut, PathsMut};
pub use guard::Guard;
pub use handle::{OnDevice, turns_of};
pub use image_bytes::ImageBytes;
pub use line_cache::{Cached, LineCache};
pub use place::Place;
pub use read_fields::ReadPaths;
pub use report::Report;
pub use resident::Resident;
pub use store::Store;
pub use tensor::Tensor;
pub(crate) use tensor::check_slice;
#[cfg(feature = "dlpack")]
pub use {foreign::ForeignMemory, member::Members};
