//! Python's side of DLPack: `__dlpack__` in both directions, with the streams that the protocol passes.

#![allow(unsafe_code)]

use std::any::Any;

use cudarc::driver::CudaStream;
use dlpark::ffi::{DLDevice, DLManagedTensor, DLManagedTensorVersioned};
use dlpark::python::consumer::stream;
use dlpark::python::{
    CudaStreamRequest, DlpackExporter, DlpackStream, ExportAbi, ExportRequest, ImportRequest, ImportedDlpack,
    StreamArg, export_dlpack,
};
use dlpark::{DlpackFlags, Managed};
use pyo3::exceptions::{PyBufferError, PyMemoryError, PyRuntimeError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::import::check_device;
use super::{Export, device_of};
use crate::access::Tensor;
use crate::device::Device;
use crate::error::Error;
use crate::image::shape::PointerFree;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::InvalidArgument { .. } | Error::InvalidValue { .. } => {
                PyValueError::new_err(error.to_string())
            }
            Error::OutOfMemory { .. } => PyMemoryError::new_err(error.to_string()),
            _ => PyRuntimeError::new_err(error.to_string()),
        }
    }
}

#[pymethods]
impl Export {
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__<'py>(
        &self,
        py: Python<'py>,
        stream: Option<Bound<'py, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream.as_ref(), max_version, dl_device, copy)?;
        if request.abi() == ExportAbi::Legacy && !self.flags().is_empty() {
            return Err(PyBufferError::new_err(
                "DLPack before 1.0 has no read-only tensors; use `export_mut`",
            ));
        }
        export_dlpack(&Exporter(self), py, request)
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        device_of(self.device()).into()
    }

    fn __repr__(&self) -> String {
        format!("{self:?}")
    }
}

struct Exporter<'a>(&'a Export);

impl DlpackExporter for Exporter<'_> {
    fn device(&self) -> DLDevice {
        device_of(self.0.device())
    }

    fn flags(&self) -> DlpackFlags {
        self.0.flags()
    }

    fn prepare_export(&self, _: Python, request: &ExportRequest) -> PyResult<()> {
        // The protocol's numbers for the default streams are CUDA's own handles.
        let handle = match request.cuda_stream()? {
            CudaStreamRequest::NoSync => return Ok(()),
            CudaStreamRequest::Omitted | CudaStreamRequest::LegacyDefault => 1,
            CudaStreamRequest::PerThreadDefault => 2,
            CudaStreamRequest::Pointer(handle) => handle,
        };
        // SAFETY: the protocol has the consumer pass a live stream of the device that `__dlpack_device__` names.
        Ok(unsafe { self.0.order_before(std::ptr::with_exposed_provenance_mut(handle)) }?)
    }

    fn export_legacy(&self, _: Python) -> PyResult<Managed<DLManagedTensor>> {
        Ok(self.0.managed()?)
    }

    fn export_versioned(&self, _: Python) -> PyResult<Managed<DLManagedTensorVersioned>> {
        Ok(self.0.managed()?)
    }
}

struct Consumer<'a>(&'a CudaStream);

// SAFETY: the stream is live, and `from_python` has checked that it is of the tensor's device.
unsafe impl DlpackStream for Consumer<'_> {
    fn as_python_arg(&self, _: Python, _: DLDevice) -> PyResult<StreamArg> {
        Ok(stream::cuda(self.0.cu_stream().cast()))
    }
}

impl<T: PointerFree, const N: usize> Tensor<T, N> {
    /// From an array of PyTorch, CuPy, NumPy or any other library with `__dlpack__`. That makes the device's stream
    /// wait for its own.
    pub fn from_python(device: &Device, array: &Bound<PyAny>) -> PyResult<Self> {
        if !array.hasattr("__dlpack_device__")? {
            let name = array.get_type().name()?;
            return Err(PyTypeError::new_err(format!("expected an array with `__dlpack__`, not a {name}")));
        }
        let request = ImportRequest::new(array.as_borrowed())?;
        check_device(device, request.device()?)?;
        let consumer = device.stream().map(|stream| Consumer(stream));
        match request.import(consumer.as_ref().map(|stream| stream as &dyn DlpackStream), None)? {
            ImportedDlpack::Legacy(managed) => Self::owned_by(device, managed, |it| capsule(array.py(), it)),
            ImportedDlpack::Versioned(managed) => {
                Self::owned_by(device, managed, |it| capsule(array.py(), it))
            }
        }
    }
}

/// A producer's deleter takes the GIL, which a caller who waits for marshal's threads may hold. pyo3 drops a Python object
/// only on a thread that has it.
fn capsule(py: Python, managed: impl Send + 'static) -> PyResult<Box<dyn Any + Send + Sync>> {
    Ok(Box::new(PyCapsule::new_with_value(py, managed, c"marshal.tensor")?.unbind()))
}
