//! Where values are uploaded to.

use std::sync::Arc;
use std::{env, fmt};

use cudarc::driver::CudaStream;

use crate::backend::cuda::capture::refuse_capture;
use crate::backend::cuda::{Cuda, stream_of};
use crate::backend::host::Host;
use crate::backend::{Backend, CountedBackend, Counters};
use crate::error::{Error, Result};
use crate::image::pack::SplitLimits;
use crate::transfer::{Bus, Ring, RingSizes};
use crate::walk::card::CardSettings;

/// A GPU, or the host standing in for one.
///
/// It owns the threads and pinned buffers that make transfers fast, so open one and clone it.
/// Handles and kernels work together only if they come from the same one, through `clone`,
/// [`on`](Self::on) or a `with_` method. They keep it open; dropping the last of them all waits
/// for the device's stream.
///
/// ```
/// # use marshal_runtime::{Device, DeviceDeep};
/// let device = Device::auto()?.with_threads(4);
/// let dev = [1u32, 2, 3].to_device(&device)?;
/// println!("{} bytes on {device}", dev.capacity());
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
#[derive(Clone)]
pub struct Device {
    pub(crate) ring: Arc<Ring>,
    pub(crate) backend: Arc<CountedBackend>,
    pub(crate) split_limits: SplitLimits,
    pub(crate) card: CardSettings,
    /// Identifies the devices that derive from one opened device, whose handles and kernels work together.
    family: Arc<()>,
}

/// How a value is laid into device memory. Kernels and results are the same with either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Placement {
    /// One allocation for the whole value.
    #[default]
    Single,
    /// An allocation of the exact size for each pointer's target, so that compute-sanitizer or
    /// valgrind sees a kernel overrun it. It is far slower, and meant for finding bugs.
    Separate,
}

/// The value of an environment variable; empty if it is not set.
pub(crate) fn setting(name: &str) -> String {
    env::var_os(name).unwrap_or_default().to_string_lossy().trim().to_owned()
}

fn placement_setting() -> Result<Placement> {
    match setting("MARSHAL_PLACEMENT").as_str() {
        "" | "single" => Ok(Placement::Single),
        "separate" => Ok(Placement::Separate),
        other => {
            Err(Error::argument(format!("MARSHAL_PLACEMENT is `{other}`; set it to `single` or `separate`")))
        }
    }
}

impl Device {
    /// The first GPU, or the host if there is no driver or no card.
    ///
    /// `MARSHAL_DEVICE=host`, `cuda` or `cuda:N` overrides the choice. A GPU that is present but
    /// fails, is hidden by a toolkit's stub library, or was asked for but is missing, is an error.
    /// [`describe_setup`](crate::describe_setup) shows what there is.
    pub fn auto() -> Result<Self> {
        placement_setting()?;
        match setting("MARSHAL_DEVICE").as_str() {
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
        placement_setting()?;
        Cuda::open(ordinal).map(Self::with_backend)
    }

    /// The GPU of a cudarc stream. All of marshal's work is ordered on that stream.
    pub fn from_stream(stream: Arc<CudaStream>) -> Result<Self> {
        placement_setting()?;
        Cuda::on(stream, true).map(Self::with_backend)
    }

    /// Keeps values in ordinary memory, and runs kernels on the calling thread, for tests without a GPU.
    ///
    /// Kernels are built by `$CXX`, or `c++`. They can use barriers, shared memory and warp operations.
    /// Those with inline PTX, textures, tensor cores or barriers across blocks get [`Error::NeedsGpu`].
    pub fn host() -> Self {
        Self::with_backend(Host::default())
    }

    fn with_backend(backend: impl Backend + 'static) -> Self {
        let card = if stream_of(&backend).is_some() { CardSettings::GPU } else { CardSettings::NEVER };
        #[cfg(feature = "__test-hooks")]
        let card = if setting("MARSHAL_TEST_WALKER") == "card" {
            CardSettings { least_bytes: 0, ..card }
        } else {
            card
        };
        let device = Self {
            ring: Arc::new(Ring::new(RingSizes::default())),
            backend: Arc::new(CountedBackend::new(Box::new(backend))),
            split_limits: SplitLimits::default(),
            card,
            family: Arc::default(),
        };
        device.with_placement(placement_setting().unwrap_or_default())
    }

    /// The same GPU with its work on another stream of its context, sharing this one's threads and
    /// pinned buffers. Keep the result: it has a memory pool, and dropping it waits for `stream`.
    ///
    /// A handle or kernel stays with the stream that it was made on. A kernel takes handles of any of these streams,
    /// and waits for the work queued on them; each handle waits for the kernel when it is next used.
    pub fn on(&self, stream: &Arc<CudaStream>) -> Result<Self> {
        if self.gpu_stream("a stream")?.context().cu_ctx() != stream.context().cu_ctx() {
            return Err(Error::argument(
                "the stream is of another context; use `Device::from_stream` for it",
            ));
        }
        Ok(self.behind(Cuda::on(stream.clone(), self.backend().is_pooled())?))
    }

    /// The same device, with each value in memory from `cuMemAlloc` rather than from a pool, as
    /// CUDA IPC needs. Allocating is then slower, and dropping a handle waits for the stream.
    pub fn with_plain_allocation(&self) -> Result<Self> {
        self.stream().map_or(Ok(self.clone()), |stream| Ok(self.behind(Cuda::on(stream.clone(), false)?)))
    }

    fn behind(&self, backend: Cuda) -> Self {
        Self { backend: Arc::new(CountedBackend::new(Box::new(backend))), ..self.clone() }
    }

    /// The same device, with transfers on `threads` threads (1 to 16) instead of one per core.
    ///
    /// Each thread pins 4 MiB when it is first needed.
    #[must_use]
    pub fn with_threads(&self, threads: usize) -> Self {
        self.with_new_ring(|sizes| sizes.threads = threads.clamp(1, RingSizes::MOST_THREADS))
    }

    /// The same device, with at most `bytes` of pinned memory instead of 4 MiB a thread.
    ///
    /// Each thread takes 0.5 to 32 MiB of it, so a small ring has fewer threads, and never none.
    /// Call this after [`with_threads`](Self::with_threads).
    #[must_use]
    pub fn with_ring_size(&self, bytes: usize) -> Self {
        self.with_new_ring(|sizes| sizes.fit(bytes))
    }

    /// The same device, for values that are placed this way. `MARSHAL_PLACEMENT=single` or
    /// `separate` sets what a new device starts with.
    #[must_use]
    pub fn with_placement(&self, placement: Placement) -> Self {
        Self {
            split_limits: SplitLimits { separate: placement == Placement::Separate, ..self.split_limits },
            ..self.clone()
        }
    }

    /// How values uploaded to this device are placed.
    pub fn placement(&self) -> Placement {
        if self.split_limits.separate { Placement::Separate } else { Placement::Single }
    }

    fn with_new_ring(&self, change: impl FnOnce(&mut RingSizes)) -> Self {
        let mut sizes = self.ring.sizes;
        change(&mut sizes);
        Self { ring: Arc::new(Ring::new(sizes)), ..self.clone() }
    }

    /// False for the host device.
    pub fn is_gpu(&self) -> bool {
        self.stream().is_some()
    }

    /// The stream that all of this device's work is ordered on; `None` for the host device.
    pub fn stream(&self) -> Option<&Arc<CudaStream>> {
        stream_of(self.backend())
    }

    /// Waits for all uploads and kernels so far, and reports if one failed. Reads wait by themselves.
    pub fn synchronize(&self) -> Result<()> {
        self.backend().synchronize()
    }

    /// What has been allocated and copied so far, through this device, its clones and its `with_`
    /// variants. [`on`](Self::on) and [`with_plain_allocation`](Self::with_plain_allocation) start new totals on a GPU.
    ///
    /// ```
    /// use marshal_runtime::{Device, DeviceDeep, Placement};
    ///
    /// let device = Device::auto()?.with_placement(Placement::Single);
    /// let _rows = vec![vec![0u8; 8]; 100].to_device(&device)?;
    /// assert_eq!((device.counters().allocations, device.counters().copies), (1, 1));
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn counters(&self) -> Counters {
        *self.backend.counters.lock()
    }

    /// The stream, or on the host device an error that says that `what` needs a GPU.
    pub(crate) fn gpu_stream(&self, what: &str) -> Result<&Arc<CudaStream>> {
        self.stream().ok_or_else(|| Error::NeedsGpu { what: what.to_owned() })
    }

    pub(crate) fn refuse_capture(&self) -> Result<()> {
        self.stream().map_or(Ok(()), |stream| refuse_capture(stream, "a transfer"))
    }

    pub(crate) fn bus(&self) -> Bus<'_> {
        Bus { ring: &self.ring, card: self.card }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend.inner
    }

    pub(crate) fn is(&self, other: &Device) -> bool {
        Arc::ptr_eq(&self.family, &other.family)
    }
}

#[cfg(feature = "__test-hooks")]
#[doc(hidden)]
impl Device {
    pub fn of_backend(backend: impl Backend + 'static) -> Self {
        Self::with_backend(backend)
    }

    /// The same device, with the card's walker taking values of any size. `grid` is the most blocks in a launch and the
    /// threads in each; `None` turns that walker off.
    pub fn with_card_walker(&self, grid: Option<(usize, usize)>) -> Self {
        let card = |(most_blocks, block_threads)| CardSettings { least_bytes: 0, most_blocks, block_threads };
        Self { card: grid.map_or(CardSettings::NEVER, card), ..self.clone() }
    }

    /// The same device with a new ring, for tests that split values into small runs and pieces.
    pub fn tuned(&self, tune: impl FnOnce(&mut RingSizes, &mut SplitLimits)) -> Self {
        let mut split_limits = self.split_limits;
        let device = self.with_new_ring(|sizes| tune(sizes, &mut split_limits));
        Self { split_limits, ..device }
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
