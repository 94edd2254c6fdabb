//! Copies a Rust value, and everything it points to, to a CUDA GPU and back.
//!
//! ```
//! use marshal_runtime::{Device, DeviceDeep, Program};
//!
//! #[derive(DeviceDeep)]
//! struct Row {
//!     values: Vec<f32>,
//!     sum: f32,
//! }
//!
//! const SOURCE: &str = r#"
//!     __global__ void add_up(marshal::Slice<Row>* rows) {
//!         unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
//!         if (i >= rows->size()) return;
//!         for (float value : (*rows)[i].values) (*rows)[i].sum += value;
//!     }"#;
//!
//! let rows = vec![Row { values: vec![1.0, 2.0], sum: 0.0 }, Row { values: vec![4.0], sum: 0.0 }];
//!
//! let device = Device::auto()?;
//! let mut dev = rows.to_device(&device)?;
//! let add_up = Program::new(SOURCE).kernel::<(*mut Vec<Row>,)>(&device, "add_up")?;
//! // SAFETY: each thread touches only its own row.
//! unsafe { add_up.launch_n(rows.len(), (&mut dev,)) }?;
//!
//! let rows = Vec::from_device(&dev)?;
//! assert_eq!([rows[0].sum, rows[1].sum], [3.0, 4.0]);
//! # Ok::<(), marshal_runtime::Error>(())
//! ```
//!
//! A value becomes one allocation, in which every pointer is already a device address. Threads pack
//! it into pinned buffers while earlier pieces cross the bus.
//!
//! | to | see |
//! |---|---|
//! | make a type uploadable | [the derive](macro@DeviceDeep) |
//! | upload and read back | [`DeviceDeep`](trait@DeviceDeep), [`OnDevice`] |
//! | read or write one part | [`OnDevice::field`], [`Field`] |
//! | change lengths, read many parts | [`OnDevice::edit`], [`OnDevice::read_fields`] |
//! | share an upload, allocate in a kernel | [`Resident`], [`Arena`] |
//! | clone, move, save and load | [`OnDevice::try_clone`], [`OnDevice::copy_to`], [`OnDevice::save`], [`Portable`] |
//! | compile and launch kernels | [`Program`], [`Kernel`], [`Module`] |
//! | use nvcc, cudarc, cuBLAS or Thrust | [`Header`], [`OnDevice::as_cuda`] |
//! | write kernels in Rust | [`Header::render_rust`] |
//! | exchange arrays with other libraries | [`Tensor`], [`Field::flatten`], `Field::export` |
//! | store what cannot derive | [`Adapter`], [`Sequence`], [`Scratch`], [`DevicePointer`] |
//! | use several streams, or graphs | [`Device::on`], [`OnDevice::guard`] |
//! | find a kernel's bug, or the bytes | [`Placement`], [`Program::check_bounds`], [`OnDevice::report`] |
//! | count copies, or report a bug | [`Device::counters`], [`describe_setup`] |
//! | run without a GPU | [`Device::host`] |
//!
//! | feature | adds |
//! |---|---|
//! | `arrayvec`, `bytes`, `glam`, `glam-033`, `glam-032`, `half`, `hashbrown`, `indexmap`, `nalgebra`, `ndarray`, `num-complex`, `ordered-float`, `slotmap`, `smallvec`, `uuid` | That crate's types. |
//! | `dlpack`, `pyo3` | `Export`, and tensors from other libraries; their Python side. |
//! | `mpi`, `nccl` | `Communicator`, which sends values between ranks. |
//! | `pinned-heap` | `PinnedHeap`, a global allocator whose arrays need no staging. |
//! | `tracing` | Spans at the debug level. |
//!
//! Each feature stays with the version of its crate that it has now, and a later version gets a feature of its own.
//! `cuda-13040` selects those bindings of cudarc, whose build otherwise fails if the `nvcc` on `PATH` is
//! newer than it knows.

// Each file that needs `unsafe` says so at its top; docs/architecture.md lists them.
#![deny(unsafe_code)]

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("marshal needs a 64-bit little-endian host, as CUDA does");

// Each of these imports only the ones before it.
#[macro_use]
mod trace;

mod error;

#[doc(hidden)]
mod layout;

mod queue;
mod sharded;
mod stack;

mod workers;

mod cxx;
mod header;
#[allow(missing_docs, reason = "only `Path` and `PointerFree` are for users")]
mod image;

#[doc(hidden)]
mod types;

#[allow(missing_docs, reason = "only `Counters` and `PinnedHeap` are for users")]
mod backend;

mod walk;

mod transfer;

mod device;
mod setup;

mod access;

mod edit;

mod portable;
#[cfg(any(feature = "mpi", feature = "nccl"))]
mod ranks;

#[cfg(feature = "dlpack")]
mod dlpack;

mod program;

pub use access::{
    Adapter, CudaMut, CudaRef, DeviceDeep, Field, FieldMut, Guard, OnDevice, PathsMut, ReadBack, ReadInto,
    ReadPaths, Report, Resident, Root, Tensor,
};
pub use backend::Counters;
#[cfg(feature = "pinned-heap")]
pub use backend::heap::PinnedHeap;
pub use cudarc;
#[doc(no_inline)]
pub use cudarc::driver::LaunchConfig;
pub use device::{Device, Placement};
pub use edit::{Edit, FieldEdit};
pub use error::{Error, Overflow, Result};
pub use image::route::{MapOf, Path, SetOf};
pub use image::shape::PointerFree;
/// ```
/// use marshal_runtime::DeviceDeep;
///
/// #[derive(DeviceDeep)]
/// struct Mesh {
///     vertices: Vec<[f32; 3]>,
///     #[device(capacity = 1000)]
///     hits: Vec<u32>,
///     #[device(skip)]
///     file: std::path::PathBuf,
/// }
/// ```
///
pub use marshal_derive::DeviceDeep;
#[cfg(feature = "mpi")]
pub use mpi;
pub use portable::Portable;
pub use program::{
    Arguments, ByValue, Elements, ElementsMut, Global, Header, Kernel, Module, Program, Signature,
};
#[cfg(any(feature = "mpi", feature = "nccl"))]
pub use ranks::Communicator;
pub use setup::describe_setup;
pub use types::{Arena, DevicePointer, Ragged, Scratch, Sequence};
#[cfg(feature = "dlpack")]
pub use {dlpack::Export, dlpark};

/// What derived code calls. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::access::adapter::{Adapts, With};
    pub use crate::error::{BoxedResult, Step};
    pub use crate::image::route::{At, Path, Records, Route, Table, Turn, turn};
    pub use crate::image::shape::Owned;
    pub use crate::image::unpack::{DropStack, Placeholders, Reader, placeholder};
    pub use crate::image::{Counts, Element, RowLengths, Sink, Slot, Source, type_of};
    pub use crate::layout::{
        Argument, Count, Foreign, HostLayout, LengthRule, Member, Name, RowCount, Term, Type, Variant,
    };
    pub use crate::types::encoding::{Each, Encoding, Itself, Plain, StandIn};
    pub use crate::types::pod::AsPod;
    pub use crate::types::probe::Checked;
    pub use crate::types::sequence::AsSequence;
    pub use crate::types::slice::OwnedSlice;
    pub use crate::types::{bare, buffer, enums, opaque, probe, soa};
    pub use crate::{__accessors as accessors, __depth as depth_of, __encoded as encoded};
}

/// What a test needs to stand in for a device. It can change in any release.
#[cfg(feature = "__test-hooks")]
#[doc(hidden)]
pub mod __testing {
    pub use crate::backend::{ALIGN, BUFFERS_PER_LANE, Backend, Direction, Function, Lane, Module, Unit};
    pub use crate::layout::Span;

    pub fn failure(reason: &str) -> crate::Error {
        crate::Error::unavailable(reason)
    }

    pub fn out_of_memory(bytes: usize) -> crate::Error {
        crate::Error::OutOfMemory { bytes }
    }
}
