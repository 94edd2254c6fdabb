//! The one error type, and the field path it carries.

mod overflow;
mod path;

use std::path::PathBuf;

pub use overflow::Overflow;
pub use path::{FieldPath, Step, Trail};

use cudarc::driver::DriverError;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The result of packing or unpacking part of a value. The error is boxed so that the result fits in a register.
pub type BoxedResult<T = ()> = Result<T, Box<Error>>;

/// Everything that can go wrong. Messages name the field and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message documents its fields")]
pub enum Error {
    /// The driver, a card, NVRTC or a C++ compiler is missing.
    #[error("{reason}")]
    #[non_exhaustive]
    Unavailable { reason: String },

    /// A setting, name or launch configuration cannot be used.
    #[error("{reason}")]
    #[non_exhaustive]
    InvalidArgument { reason: String },

    /// The host value breaks a limit, or a rule of one of its `#[device(..)]` attributes.
    #[error("cannot upload {}: {reason}", subject(path))]
    #[non_exhaustive]
    InvalidValue { path: String, reason: String },

    /// The device holds something that the Rust type cannot.
    #[error("cannot read {} back: {reason}", subject(path))]
    #[non_exhaustive]
    InvalidDeviceData { path: String, reason: String },

    /// Kernels wanted more room than a `#[device(capacity = ..)]` field or an [`Arena`](crate::Arena) has.
    ///
    /// The read has gone on to its end, so `read_into` has left all that fitted. `all` lists every such field, and the
    /// other members repeat the first.
    #[error("{}", overflow::message(all))]
    #[non_exhaustive]
    Overflow { path: String, wanted: usize, capacity: usize, all: Vec<Overflow> },

    /// A field does not exist in the value as it is now, or cannot be used that way.
    #[error("cannot access {}: {reason}", subject(path))]
    #[non_exhaustive]
    InvalidField { path: String, reason: String },

    /// A value holds an address, which would mean nothing where the value is going.
    #[error(
        "{} is a `DevicePointer` that is not null, or a `Tensor`'s address, so the value cannot leave its device",
        subject(path)
    )]
    #[non_exhaustive]
    NotPortable { path: String },

    /// A saved or portable value is cut short, damaged, of a newer format or of another type.
    #[error("cannot load the value: {reason}")]
    #[non_exhaustive]
    InvalidSavedValue { reason: String },

    /// A value did not arrive from another rank, or NCCL reported an error.
    #[error("{reason}")]
    #[non_exhaustive]
    Communication { reason: String },

    /// An `update` or the device's part of an `edit` failed half way, and no `update` has succeeded since.
    #[error("the last upload into this handle failed half way; `update` it again before using it")]
    Incomplete,

    /// A handle was given to a kernel of another `Device`.
    #[error(
        "the value is on another `Device` than the kernel; open one, and get the others from it with `clone` or `on`"
    )]
    WrongDevice,

    /// Two different types would share a name in C++.
    #[error(
        "`{first}` and `{second}` would both be `{name}` in C++; \
         give one of them #[device(rename = \"...\")]"
    )]
    #[non_exhaustive]
    NameClash { name: String, first: String, second: String },

    /// A header file is not what the Rust types give now.
    #[error("{} is out of date: {difference}; write it again with `Header::write` or `write_rust`", path.display())]
    #[non_exhaustive]
    StaleHeader { path: PathBuf, difference: String },

    /// A module was built with a header that lacks a type, or has it as it no longer is.
    #[error(
        "the module was not built for `{type_name}` as it is now; write its header again, and rebuild it"
    )]
    #[non_exhaustive]
    StaleModule { type_name: String },

    /// The stream is being captured into a graph, which cannot hold this action. The default stream also fails so while
    /// any blocking stream is being captured.
    #[error("{action} is not possible while the stream is being captured; do it before, or between replays")]
    #[non_exhaustive]
    Capturing { action: &'static str },

    /// The C++ compiler rejected the source, a kernel's signature or a variable's type. `kernel` is empty
    /// unless one was asked for.
    #[error("cannot compile {subject}:\n{log}")]
    #[non_exhaustive]
    Compile {
        #[doc(hidden)]
        subject: String,
        kernel: String,
        log: String,
    },

    /// The host device was asked for something that only a GPU has.
    #[error("{what} needs a GPU, and this is the host device")]
    #[non_exhaustive]
    NeedsGpu { what: String },

    /// A kernel on the host device trapped. On a GPU a trap is an [`Error::Cuda`] from a later call.
    #[error("kernel `{kernel}` trapped")]
    #[non_exhaustive]
    Trap { kernel: String },

    /// Threads on the host device wait for each other at different barriers. A GPU would hang.
    #[error("kernel `{kernel}` can never finish: {reason}")]
    #[non_exhaustive]
    Deadlock { kernel: String, reason: String },

    /// The device has no room for the value.
    #[error("out of device memory: {bytes} bytes were needed")]
    #[non_exhaustive]
    OutOfMemory { bytes: usize },

    /// The CUDA driver reported an error, possibly that of an earlier kernel.
    #[error("CUDA failed while {action}: {cause}")]
    #[non_exhaustive]
    Cuda { action: &'static str, cause: DriverError },

    /// A header file could not be read or written.
    #[error("{}: {cause}", path.display())]
    #[non_exhaustive]
    File { path: PathBuf, cause: std::io::Error },

    /// The operating system refused a file, process or thread.
    #[error("failed while {action}: {cause}")]
    #[non_exhaustive]
    System { action: &'static str, cause: std::io::Error },
}

/// How an error message refers to `path`.
pub fn subject(path: &str) -> String {
    match path {
        "" => "the value".to_owned(),
        path => format!("`{path}`"),
    }
}

impl Error {
    pub(crate) fn unavailable(reason: impl Into<String>) -> Self {
        Self::Unavailable { reason: reason.into() }
    }

    pub(crate) fn argument(reason: impl Into<String>) -> Self {
        Self::InvalidArgument { reason: reason.into() }
    }

    pub(crate) fn value(path: &FieldPath, reason: impl Into<String>) -> Self {
        Self::InvalidValue { path: path.to_string(), reason: reason.into() }
    }

    pub(crate) fn data(path: &FieldPath, reason: impl Into<String>) -> Self {
        Self::InvalidDeviceData { path: path.to_string(), reason: reason.into() }
    }

    /// `all` must not be empty.
    pub(crate) fn overflow(all: Vec<Overflow>) -> Self {
        let Overflow { ref path, wanted, capacity, .. } = all[0];
        Self::Overflow { path: path.clone(), wanted, capacity, all }
    }

    pub(crate) fn field(path: &FieldPath, reason: impl Into<String>) -> Self {
        Self::InvalidField { path: path.to_string(), reason: reason.into() }
    }

    pub(crate) fn load(reason: impl Into<String>) -> Self {
        Self::InvalidSavedValue { reason: reason.into() }
    }

    pub(crate) fn system(action: &'static str) -> impl Fn(std::io::Error) -> Self {
        move |cause| Self::System { action, cause }
    }
}

#[doc(hidden)]
impl From<Box<Error>> for Error {
    fn from(boxed: Box<Error>) -> Self {
        *boxed
    }
}
