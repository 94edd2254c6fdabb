//! A device that does its work as late, and in as odd an order, as its queues and fences allow, and
//! that can fail any one call. A missing fence shows as stale bytes, or as a panic here.

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use marshal_runtime::__testing::*;
use marshal_runtime::cudarc::driver::CudaStream;
use marshal_runtime::{Device, Result};

const MAIN: usize = 0;

#[derive(Clone)]
pub struct Late(Arc<Mutex<State>>);

pub struct State {
    random: fastrand::Rng,
    memory: BTreeMap<usize, Vec<u8>>,
    next_address: usize,
    /// What each queue has yet to do, and how much it has done.
    queues: Vec<(VecDeque<Work>, usize)>,
    /// How many more calls succeed before one fails.
    pub calls_left: Option<usize>,
    /// The call that has failed.
    pub failed: Option<&'static str>,
    pub copies_to_device: usize,
    pub largest_allocation: usize,
}

/// A queue, and how much of it must be done.
type Fence = (usize, usize);

enum Work {
    /// The address of a lane's buffer is used only when the copy is made.
    Copy(Direction, usize, Vec<Span>),
    Write(Vec<u8>, Span),
    Fill(Range<usize>, Option<usize>),
    Free(usize),
    Await(Fence),
}

impl Late {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            random: fastrand::Rng::with_seed(seed),
            memory: BTreeMap::new(),
            next_address: 1 << 40,
            queues: vec![Default::default()],
            calls_left: None,
            failed: None,
            copies_to_device: 0,
            largest_allocation: usize::MAX,
        })))
    }

    pub fn device(&self) -> Device {
        Device::with_backend(self.clone())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Once every queue has run out.
    pub fn live_allocations(&self) -> usize {
        let mut state = self.state();
        (0..state.queues.len()).for_each(|queue| state.drain(queue));
        state.memory.len()
    }
}

impl State {
    fn call(&mut self, name: &'static str) -> Result<()> {
        let fails = self.calls_left == Some(0);
        self.calls_left = self.calls_left.and_then(|left| left.checked_sub(1));
        if fails {
            self.failed = Some(name);
            return Err(failure(&format!("planted failure of {name}")));
        }
        Ok(())
    }

    fn fence(&self, queue: usize) -> Fence {
        (queue, self.queues[queue].1 + self.queues[queue].0.len())
    }

    fn push(&mut self, queue: usize, work: Work) {
        self.queues[queue].0.push_back(work);
        if self.random.u8(..4) == 0 {
            let hurried = self.random.usize(..self.queues.len());
            self.drain(hurried);
        }
    }

    fn drain(&mut self, queue: usize) {
        self.reach(self.fence(queue));
    }

    fn reach(&mut self, (queue, count): Fence) {
        while self.queues[queue].1 < count {
            if let Work::Await(fence) = self.queues[queue].0[0] {
                self.reach(fence);
            }
            self.queues[queue].1 += 1;
            match self.queues[queue].0.pop_front().unwrap() {
                Work::Await(_) => {}
                Work::Free(address) => drop(self.memory.remove(&address).expect("a double free")),
                Work::Write(bytes, line) => self.bytes(line.image, line.width).copy_from_slice(&bytes),
                Work::Fill(to, from) => {
                    let bytes = from.map_or(vec![0; to.len()], |from| self.bytes(from, to.len()).to_vec());
                    self.bytes(to.start, to.len()).copy_from_slice(&bytes);
                }
                Work::Copy(direction, host, spans) => {
                    for line in spans.into_iter().flat_map(Span::lines) {
                        // SAFETY: the copy's caller keeps this memory alive, and leaves it alone until it has waited.
                        let host = unsafe { host_bytes(std::ptr::with_exposed_provenance_mut(host), line) };
                        match direction {
                            Direction::ToDevice => self.bytes(line.image, line.width).copy_from_slice(host),
                            Direction::ToHost => host.copy_from_slice(self.bytes(line.image, line.width)),
                        }
                    }
                }
            }
        }
    }

    fn bytes(&mut self, address: usize, len: usize) -> &mut [u8] {
        let (start, memory) = self.memory.range_mut(..=address).next_back().expect("a use after free");
        memory.get_mut(address - start..address - start + len).expect("a use after free, or out of bounds")
    }
}

/// # Safety
///
/// `line` is within the memory at `host`, which nothing else is using.
unsafe fn host_bytes<'a>(host: *mut u8, line: Span) -> &'a mut [u8] {
    // SAFETY: the caller vouches for it.
    unsafe { std::slice::from_raw_parts_mut(host.add(line.host), line.width) }
}

impl fmt::Display for Late {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("late")
    }
}

impl Backend for Late {
    fn stream(&self) -> Option<&Arc<CudaStream>> {
        None
    }

    fn allocate(&self, bytes: usize) -> Result<usize> {
        let mut state = self.state();
        state.call("allocation")?;
        if bytes > state.largest_allocation {
            return Err(out_of_memory(bytes));
        }
        let (address, litter) = (state.next_address, state.random.u8(1..));
        state.next_address += (bytes + 1).next_multiple_of(ALIGN);
        state.memory.insert(address, vec![litter; bytes]);
        Ok(address)
    }

    unsafe fn free(&self, address: usize, _: usize) {
        self.state().push(MAIN, Work::Free(address));
    }

    unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<()> {
        let mut state = self.state();
        if direction == Direction::ToHost {
            state.push(MAIN, Work::Copy(direction, host.expose_provenance(), spans.to_vec()));
            state.drain(MAIN);
        } else {
            state.copies_to_device += 1;
            for line in spans.iter().copied().flat_map(Span::lines) {
                // SAFETY: the caller vouches for the spans.
                let bytes = unsafe { std::slice::from_raw_parts(host.add(line.host), line.width) };
                state.push(MAIN, Work::Write(bytes.to_vec(), line));
            }
        }
        state.call("copy")
    }

    unsafe fn fill(&self, to: Range<usize>, from: Option<usize>) -> Result<()> {
        let mut state = self.state();
        state.copies_to_device += 1;
        state.push(MAIN, Work::Fill(to, from));
        state.call("fill")
    }

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>> {
        let mut state = self.state();
        state.call("pinning")?;
        let (queue, litter) = (state.queues.len(), state.random.u8(1..));
        state.queues.push(Default::default());
        let buffers = std::array::from_fn(|_| (vec![litter; buffer_bytes], (queue, 0)));
        Ok(Box::new(LateLane { device: self.clone(), queue, buffers }))
    }

    fn synchronize(&self) -> Result<()> {
        self.state().drain(MAIN);
        Ok(())
    }

    fn compile(&self, _: &Unit) -> Result<Box<dyn Function>> {
        Err(failure("this device runs no kernels"))
    }
}

struct LateLane {
    device: Late,
    queue: usize,
    buffers: [(Vec<u8>, Fence); BUFFERS_PER_LANE],
}

impl LateLane {
    fn order(&self, earlier: usize, later: usize) -> Result<()> {
        let mut state = self.device.state();
        state.call("fence")?;
        let fence = state.fence(earlier);
        state.push(later, Work::Await(fence));
        Ok(())
    }
}

impl Lane for LateLane {
    fn open(&mut self, _: &dyn Backend) -> Result<()> {
        self.order(MAIN, self.queue)
    }

    fn close(&mut self, _: &dyn Backend) -> Result<()> {
        self.order(self.queue, MAIN)
    }

    fn buffer_bytes(&self) -> usize {
        self.buffers[0].0.len()
    }

    fn wait(&mut self, number: usize) -> Result<()> {
        let mut state = self.device.state();
        state.call("wait")?;
        state.reach(self.buffers[number].1);
        Ok(())
    }

    unsafe fn buffer(&mut self, number: usize) -> &mut [u8] {
        &mut self.buffers[number].0
    }

    /// A copy that fails has started all the same, and has no fence.
    unsafe fn copy(&mut self, number: usize, direction: Direction, spans: &[Span]) -> Result<()> {
        let (mut state, (buffer, fence)) = (self.device.state(), &mut self.buffers[number]);
        state.copies_to_device += usize::from(direction == Direction::ToDevice);
        state
            .push(self.queue, Work::Copy(direction, buffer.as_mut_ptr().expose_provenance(), spans.to_vec()));
        state.call("copy")?;
        *fence = state.fence(self.queue);
        Ok(())
    }
}

impl Drop for LateLane {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.device.state().drain(self.queue);
        }
    }
}
