//! Memory of another library's, which a store keeps alive.

use std::any::Any;
use std::sync::Arc;

use cudarc::driver::CudaStream;

use crate::backend::cuda::capture::{OutlivesCapture, beside_any_capture};
use crate::backend::cuda::wait;
use crate::device::Device;

pub struct ForeignMemory {
    pub address: usize,
    pub shape: Vec<usize>,
    /// In elements.
    pub strides: Vec<isize>,
    pub is_writable: bool,
    pub _owner: Box<dyn Any + Send + Sync>,
}

/// A device's hold on some memory. Dropping it waits for the device's stream, which the memory's owner knows nothing of.
pub struct Hold {
    pub memory: Arc<ForeignMemory>,
    stream: Option<Arc<CudaStream>>,
}

impl Hold {
    pub fn new(device: &Device, memory: Arc<ForeignMemory>) -> Self {
        Self { memory, stream: device.stream().cloned() }
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        struct Wait {
            stream: Arc<CudaStream>,
            _memory: Arc<ForeignMemory>,
        }

        impl Drop for Wait {
            fn drop(&mut self) {
                _ = beside_any_capture(|| wait::for_stream(&self.stream));
            }
        }

        if let Some(stream) = &self.stream {
            drop(OutlivesCapture::new(stream, Wait { stream: stream.clone(), _memory: self.memory.clone() }));
        }
    }
}
