//! Launches the card's kernels, and holds the memory that they work in.

#![allow(unsafe_code)]

use std::sync::Arc;

use bytemuck::Pod;

use super::abi::{CODE, Kernel, MOST_SUMS, Parameters, Status};
use super::{CardSettings, Stop};
use crate::backend::{Allocation, CountedBackend, Function, LaunchShape};
use crate::error::Result;
use crate::layout::{Span, WORD};

pub struct Launcher<'a> {
    backend: &'a Arc<CountedBackend>,
    kernels: &'a [Box<dyn Function>],
    settings: CardSettings,
    /// The status, and after it the sums of a scan's blocks. A launcher `with_list` has none.
    status: Option<Allocation>,
    /// All else that `parameters` point to. The device's queue frees it after the kernels that use it.
    held: Vec<Allocation>,
    pub parameters: Parameters,
}

impl<'a> Launcher<'a> {
    pub fn new(backend: &'a Arc<CountedBackend>, settings: CardSettings) -> Result<Self, Stop> {
        let kernels = backend.builtin.get(&*backend.inner, &CODE).ok_or(Stop::NeedsHost)?;
        let status =
            Allocation::workspace(backend, size_of::<Status>() + settings.most_blocks * MOST_SUMS * WORD)?;
        status.fill(0..size_of::<Status>(), None)?;
        let base = status.bounds().base;
        let parameters =
            Parameters { status: base, block_sums: base + size_of::<Status>(), ..Default::default() };
        Ok(Self { backend, kernels, settings, status: Some(status), held: Vec::new(), parameters })
    }

    /// For a kernel that has no status and scans nothing, and whose `output` is a copy of `list`.
    pub fn with_list(
        backend: &'a Arc<CountedBackend>,
        settings: CardSettings,
        list: &[u8],
    ) -> Result<Self, Stop> {
        let kernels = backend.builtin.get(&*backend.inner, &CODE).ok_or(Stop::NeedsHost)?;
        let copy = Allocation::workspace(backend, list.len().max(1))?;
        copy.write(&[Span::line(0..list.len(), 0)], list)?;
        let parameters = Parameters { output: copy.bounds().base, ..Default::default() };
        Ok(Self { backend, kernels, settings, status: None, held: vec![copy], parameters })
    }

    /// The address of `bytes` that last as long as the launcher.
    pub fn allocate(&mut self, bytes: usize) -> Result<usize, Stop> {
        self.held.push(Allocation::workspace(self.backend, bytes.max(1))?);
        Ok(self.newest().bounds().base)
    }

    pub fn zeroed(&mut self, bytes: usize) -> Result<usize, Stop> {
        let address = self.allocate(bytes)?;
        Ok(self.newest().fill(0..bytes, None).map(|()| address)?)
    }

    /// The addresses of copies of `parts`, which are whole words.
    pub fn upload<const N: usize>(&mut self, parts: [&[u8]; N]) -> Result<[usize; N], Stop> {
        let bytes = parts.concat();
        let mut end = self.allocate(bytes.len())?;
        self.newest().write(&[Span::line(0..bytes.len(), 0)], &bytes)?;
        Ok(parts.map(|part| {
            end += part.len();
            end - part.len()
        }))
    }

    pub fn newest(&self) -> &Allocation {
        self.held.last().expect("one has just been made")
    }

    /// Waits for the kernels so far, and gives the start of the newest allocation.
    pub fn download<T: Pod>(&self, count: usize) -> Result<Vec<T>, Stop> {
        let mut items = vec![T::zeroed(); count];
        let bytes = bytemuck::cast_slice_mut(&mut items);
        self.newest().read(&[Span::line(0..bytes.len(), 0)], bytes)?;
        Ok(items)
    }

    /// Waits for the kernels so far.
    pub fn status(&self) -> Result<Status> {
        let (mut status, memory) =
            (Status::default(), self.status.as_ref().expect("its kernels have a status"));
        memory.read(&[Span::line(0..size_of::<Status>(), 0)], bytemuck::bytes_of_mut(&mut status))?;
        Ok(status)
    }

    fn blocks_for(&self, threads: usize) -> usize {
        threads.div_ceil(self.settings.block_threads).clamp(1, self.settings.most_blocks)
    }

    /// Launches a kernel that has work for so many `threads`.
    ///
    /// # Safety
    ///
    /// The parameters that the kernel reads are as walk.cuh describes them, and the kernels that come before it
    /// in a walk have run on them without a failure. What the image holds does not matter.
    pub unsafe fn run(&self, kernel: Kernel, threads: usize) -> Result<()> {
        let (blocks, block_threads) = (self.blocks_for(threads) as u32, self.settings.block_threads as u32);
        let shape = LaunchShape { grid: [blocks, 1, 1], block: [block_threads, 1, 1], shared_bytes: 0 };
        // SAFETY: every kernel takes one `Parameters`, and the caller vouches for what is in it.
        unsafe {
            self.kernels[kernel as usize].launch(shape, &[bytemuck::bytes_of(&self.parameters).to_vec()])
        }
    }

    /// Runs a kernel that scans so many `items`, in two passes if they take several blocks.
    ///
    /// # Safety
    ///
    /// As [`run`](Self::run).
    pub unsafe fn scan(&mut self, kernel: Kernel, items: usize) -> Result<(), Stop> {
        for is_first_pass in (0..self.blocks_for(items).min(2)).rev() {
            self.parameters.is_first_pass = is_first_pass;
            // SAFETY: the caller's promise is the same.
            unsafe { self.run(kernel, items) }?;
        }
        Ok(())
    }
}
