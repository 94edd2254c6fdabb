//! Where values are uploaded to.

use std::sync::Arc;
use std::{env, fmt, thread};

use cudarc::driver::CudaStream;

use crate::backend::cuda::Cuda;
use crate::backend::host::Host;
use crate::backend::{Backend, Counters, Port};
use crate::error::{Error, Result};
use crate::transfer::Ring;

/// A GPU, or the host standing in for one.
///
/// It owns the threads and pinned buffers that make transfers fast, so open one and clone it.
/// Handles and kernels work together only if they come from clones of the same `Device`. They keep
/// it open; dropping the last of them all waits for the device's stream.
#[derive(Clone)]
pub struct Device {
    pub(crate) ring: Arc<Ring>,
}

impl Device {
    /// The first GPU, or the host if there is no driver or no card.
    ///
    /// `MARSHAL_DEVICE=host`, `cuda` or `cuda:N` overrides the choice. A GPU that is present but
    /// fails, or was asked for but is missing, is an error.
    pub fn auto() -> Result<Self> {
        let choice = env::var_os("MARSHAL_DEVICE").unwrap_or_default();
        match choice.to_string_lossy().trim() {
            "" => match Self::cuda(0) {
                Err(Error::Unavailable { .. }) => Ok(Self::host()),
                opened => opened,
            },
            "host" => Ok(Self::host()),
            "cuda" => Self::cuda(0),
            other => match other.strip_prefix("cuda:").map(str::parse) {
                Some(Ok(ordinal)) => Self::cuda(ordinal),
                _ => Err(Error::argument(format!(
                    "MARSHAL_DEVICE is `{other}`; set it to `host`, `cuda` or `cuda:N`"
                ))),
            },
        }
    }

    /// GPU number `ordinal`, on the default stream of its primary context.
    pub fn cuda(ordinal: usize) -> Result<Self> {
        Cuda::open(ordinal).map(Self::new)
    }

    /// The GPU of a cudarc stream. All of marshal's work is ordered on that stream.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self> {
        Cuda::on(stream).map(Self::new)
    }

    /// Keeps values in ordinary memory, and runs kernels one thread after another.
    ///
    /// Kernels are built by `$CXX`, or `c++`. Those that need barriers, shared memory or warp
    /// operations are refused.
    pub fn host() -> Self {
        Self::new(Host::default())
    }

    fn new(backend: impl Backend + 'static) -> Self {
        let port = Arc::new(Port { backend: Box::new(backend), counters: Default::default() });
        Self { ring: Arc::new(Ring::new(port, thread::available_parallelism().map_or(1, usize::from))) }
    }

    /// The same device, with transfers on `threads` threads (1 to 16) instead of one per core.
    ///
    /// Each thread pins 4 MiB when it is first needed.
    #[must_use]
    pub fn with_threads(&self, threads: usize) -> Self {
        Self { ring: Arc::new(Ring::new(self.ring.port.clone(), threads)) }
    }

    /// False for the host device.
    pub fn is_gpu(&self) -> bool {
        self.stream().is_some()
    }

    /// The stream that all of this device's work is ordered on; `None` for the host device.
    pub fn stream(&self) -> Option<&Arc<CudaStream>> {
        self.backend().stream()
    }

    /// Waits for all uploads and kernels so far, and reports if one failed. Reads wait by themselves.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    #[doc(hidden)]
    pub fn counters(&self) -> Counters {
        *self.ring.port.counters.lock()
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.ring.port.backend
    }

    pub(crate) fn is(&self, other: &Device) -> bool {
        Arc::ptr_eq(&self.ring.port, &other.ring.port)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.backend().fmt(f)
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
