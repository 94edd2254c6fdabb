//! A device that does its work as late, and in as odd an order, as its fences and the addresses
//! involved allow, and that can fail any one call. A missing fence shows as stale bytes, or as a panic here.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use marshal_runtime::__testing::*;
use marshal_runtime::{Device, Result};

#[derive(Clone)]
pub struct Late(Arc<Mutex<State>>);

pub struct State {
    random: fastrand::Rng,
    memory: BTreeMap<usize, Vec<u8>>,
    next_address: usize,
    /// What has yet to be done, by its number, with the device addresses that it touches.
    queue: BTreeMap<Fence, (Work, Vec<Range<usize>>)>,
    last: Fence,
    /// How many more calls succeed before one fails.
    pub calls_left: Option<usize>,
    /// The call that has failed.
    pub failed: Option<&'static str>,
    pub copies_to_device: usize,
    pub largest_allocation: usize,
}

type Fence = usize;

enum Work {
    /// The address of a lane's buffer is used only when the copy is made.
    Copy(Direction, usize, Vec<Span>),
    Write(Vec<u8>, Span),
    Fill(Range<usize>, Option<usize>),
    Free(usize),
}

impl Late {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            random: fastrand::Rng::with_seed(seed),
            memory: BTreeMap::new(),
            next_address: 1 << 40,
            queue: BTreeMap::new(),
            last: 0,
            calls_left: None,
            failed: None,
            copies_to_device: 0,
            largest_allocation: usize::MAX,
        })))
    }

    pub fn device(&self) -> Device {
        Device::of_backend(self.clone())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Once all work is done.
    pub fn live_allocations(&self) -> usize {
        let mut state = self.state();
        state.drain();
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

    fn push(&mut self, work: Work) -> Fence {
        let touched = match &work {
            Work::Copy(_, _, spans) => spans.iter().map(|span| span.image..span.image_end()).collect(),
            Work::Write(_, line) => Vec::from_iter(Some(line.image..line.image_end())),
            Work::Fill(to, from) => {
                [to.start].into_iter().chain(*from).map(|start| start..start + to.len()).collect()
            }
            Work::Free(address) => Vec::from_iter(Some(*address..address + self.memory[address].len())),
        };
        self.last += 1;
        self.queue.insert(self.last, (work, touched));
        if self.random.bool() {
            let hurried = self.random.choice(self.queue.keys()).copied();
            self.finish(hurried.unwrap());
        }
        self.last
    }

    fn drain(&mut self) {
        while let Some(&last) = self.queue.keys().next_back() {
            self.finish(last);
        }
    }

    /// Does one piece of work, after only those earlier ones that touch the same addresses.
    fn finish(&mut self, fence: Fence) {
        if let Some((work, ours)) = self.queue.remove(&fence) {
            let meets = |theirs: &Range<usize>| {
                ours.iter().any(|ours| ours.start < theirs.end && theirs.start < ours.end)
            };
            let earlier = self.queue.range(..fence).filter(|(_, (_, theirs))| theirs.iter().any(meets));
            earlier
                .map(|(&fence, _)| fence)
                .collect::<Vec<_>>()
                .into_iter()
                .for_each(|fence| self.finish(fence));
            match work {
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
        self.state().push(Work::Free(address));
    }

    unsafe fn copy(&self, direction: Direction, host: *mut u8, spans: &[Span]) -> Result<usize> {
        let mut state = self.state();
        if direction == Direction::ToHost {
            let fence = state.push(Work::Copy(direction, host.expose_provenance(), spans.to_vec()));
            state.finish(fence);
        } else {
            state.copies_to_device += 1;
            for line in spans.iter().copied().flat_map(Span::lines) {
                // SAFETY: the caller vouches for the spans.
                let bytes = unsafe { std::slice::from_raw_parts(host.add(line.host), line.width) };
                state.push(Work::Write(bytes.to_vec(), line));
            }
        }
        state.call("copy").map(|()| spans.len())
    }

    unsafe fn fill(&self, to: Range<usize>, from: Option<usize>) -> Result<()> {
        let mut state = self.state();
        state.copies_to_device += 1;
        state.push(Work::Fill(to, from));
        state.call("fill")
    }

    fn lane(&self, buffer_bytes: usize) -> Result<Box<dyn Lane>> {
        let mut state = self.state();
        state.call("pinning")?;
        let litter = state.random.u8(1..);
        let buffers = std::array::from_fn(|_| (vec![litter; buffer_bytes], 0));
        Ok(Box::new(LateLane { device: self.clone(), buffers }))
    }

    fn synchronize(&self) -> Result<()> {
        self.state().drain();
        Ok(())
    }

    fn compile(&self, _: &Unit) -> Result<Box<dyn Function>> {
        Err(failure("this device runs no kernels"))
    }

    fn compile_module(&self, _: &Unit) -> Result<Box<dyn Module>> {
        Err(failure("this device runs no kernels"))
    }
}

struct LateLane {
    device: Late,
    buffers: [(Vec<u8>, Fence); BUFFERS_PER_LANE],
}

impl Lane for LateLane {
    fn buffer_bytes(&self) -> usize {
        self.buffers[0].0.len()
    }

    fn wait(&mut self, number: usize) -> Result<()> {
        let mut state = self.device.state();
        state.call("fence")?;
        state.finish(self.buffers[number].1);
        Ok(())
    }

    unsafe fn buffer(&mut self, number: usize) -> &mut [u8] {
        &mut self.buffers[number].0
    }

    unsafe fn copy(
        &mut self,
        _: &dyn Backend,
        number: usize,
        direction: Direction,
        spans: &[Span],
    ) -> Result<usize> {
        let (mut state, (buffer, fence)) = (self.device.state(), &mut self.buffers[number]);
        state.copies_to_device += usize::from(direction == Direction::ToDevice);
        *fence = state.push(Work::Copy(direction, buffer.as_mut_ptr().expose_provenance(), spans.to_vec()));
        // One that fails has been made all the same.
        state.call("copy").map(|()| spans.len()).inspect_err(|_| state.finish(*fence))
    }
}

impl Drop for LateLane {
    fn drop(&mut self) {
        self.buffers.iter().for_each(|(_, fence)| self.device.state().finish(*fence));
    }
}
