//! Downloads thousands of short spans at the cost of two copies: a kernel first lines them up on the card.

use std::sync::Arc;

use cudarc::driver::{CudaStream, LaunchConfig};

use super::allocator::Allocator;
use super::module::CardModule;
use super::{copy, failed};
use crate::backend::{Direction, Function, Lookup, Module};
use crate::error::Result;
use crate::layout::Span;

/// What one block of the kernel copies, and with how many threads.
const PIECE_BYTES: usize = 1024;
const BLOCK_THREADS: u32 = 128;

/// Whether a copy is of many spans into a few megabytes of consecutive host memory.
pub fn is_worthwhile(direction: Direction, spans: &[Span]) -> bool {
    direction == Direction::ToHost
        && spans.len() > 8
        && spans.iter().all(|span| span.height == 1 && span.width > 0)
        && spans.windows(2).all(|pair| pair[0].host_end() == pair[1].host)
        && spans[spans.len() - 1].host_end() - spans[0].host <= 16 << 20
}

/// What the kernel is to do for one download.
pub struct Order {
    /// As gather.ptx describes them.
    pieces: Vec<[usize; 2]>,
    /// From the start of the staged bytes to the host.
    download: Span,
}

impl Order {
    /// Gathering `spans` is worthwhile.
    pub fn new(spans: &[Span]) -> Self {
        let (mut pieces, mut place) = (Vec::with_capacity(spans.len()), 0);
        for span in spans {
            for offset in (0..span.width).step_by(PIECE_BYTES) {
                let len = PIECE_BYTES.min(span.width - offset);
                pieces.push([span.image + offset, place | len << 32]);
                place += len;
            }
        }
        Self { pieces, download: Span::line(0..place, spans[0].host) }
    }

    pub fn list(&self) -> &[u8] {
        bytemuck::cast_slice(&self.pieces)
    }

    /// The list and the staged bytes.
    fn device_bytes(&self) -> usize {
        self.list().len() + self.download.width
    }
}

/// The kernel and its memory, both set up when they are first needed.
pub struct Gatherer {
    stream: Arc<CudaStream>,
    allocator: Arc<Allocator>,
    kernel: Option<Box<dyn Function>>,
    /// An address and a size. The stream's order lets each download use it after the last.
    memory: Option<(usize, usize)>,
}

impl Gatherer {
    pub fn new(stream: &Arc<CudaStream>, allocator: &Arc<Allocator>) -> Self {
        Self { stream: stream.clone(), allocator: allocator.clone(), kernel: None, memory: None }
    }

    /// Fails if the card is full, or the driver cannot compile PTX.
    pub fn prepare(&mut self, order: &Order) -> Result<()> {
        if self.kernel.is_none() {
            let code = concat!(include_str!("gather.ptx"), "\0").into();
            self.kernel = CardModule::new(&self.stream, code)?.kernel(Lookup::Symbol("gather"))?;
        }
        if self.memory.is_none_or(|(_, bytes)| bytes < order.device_bytes()) {
            self.free();
            let bytes = order.device_bytes().next_power_of_two();
            self.memory = Some((self.allocator.allocate(bytes)?, bytes));
        }
        Ok(())
    }

    fn free(&mut self) {
        if let Some((address, _)) = self.memory.take() {
            // SAFETY: `prepare` allocated it, and it is forgotten.
            unsafe { self.allocator.free(address) };
        }
    }

    /// Queues the download, and returns how many copies that takes.
    ///
    /// # Safety
    ///
    /// The context is current, and `prepare` has just succeeded for `order`. Its spans are as
    /// [`copy::start`] needs them, and `list` has its list until the card has read that.
    pub unsafe fn start(&self, order: &Order, list: *const u8, host: *mut u8) -> Result<usize> {
        let (kernel, (memory, _)) = self.kernel.as_ref().zip(self.memory).expect("it has been prepared");
        let (stream, staged) = (self.stream.cu_stream(), memory + order.list().len());
        let (upload, download) = (Span::line(memory..staged, 0), Span { image: staged, ..order.download });
        let grid_dim = (order.pieces.len() as u32, 1, 1);
        let config = LaunchConfig { grid_dim, block_dim: (BLOCK_THREADS, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the memory has room for the list and the staged bytes. The kernel reads the list
        // and the spans, and writes only the staged bytes. The caller vouches for the rest.
        unsafe {
            let up = copy::start(Direction::ToDevice, list.cast_mut(), &[upload], stream)
                .map_err(failed("copying"))?;
            kernel.launch(config, &[memory, staged].map(|address| address.to_ne_bytes().to_vec()))?;
            Ok(up + copy::start(Direction::ToHost, host, &[download], stream).map_err(failed("copying"))?)
        }
    }
}

impl Drop for Gatherer {
    fn drop(&mut self) {
        self.free();
    }
}
