//! Predicts with an XGBoost model for an array of PyTorch, CuPy or NumPy. Neither the array nor the result is copied.
//!
//! ```python
//! model = forest.Forest("model.json")
//! predictions = torch.from_dlpack(model.predict(samples))
//! ```

mod model;
mod xgboost;

use std::path::PathBuf;

use marshal_runtime::{Device, DeviceDeep, Export, Kernel, OnDevice, Program, Scratch, Tensor};
use model::Model;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

/// A model on the first GPU, or on the host if there is none.
#[pyclass(frozen)]
struct Forest {
    model: OnDevice<Model>,
    kernel: Kernel<(*const Model, Tensor<f32, 2>, *mut f32)>,
    features: usize,
    outputs: usize,
}

#[pymethods]
impl Forest {
    #[new]
    fn new(path: PathBuf) -> PyResult<Self> {
        let refuse = |reason| {
            PyValueError::new_err(format!("cannot load {path:?} as an XGBoost model in JSON: {reason}"))
        };
        let text = std::fs::read_to_string(&path).map_err(|error| refuse(error.to_string()))?;
        let model = xgboost::parse(&text).map_err(refuse)?;

        let device = Device::auto()?;
        let kernel = Program::new(include_str!("predict.cu")).kernel(&device, "predict")?;
        Ok(Self {
            model: model.to_device(&device)?,
            kernel,
            features: model.features,
            outputs: model.outputs.len(),
        })
    }

    /// Takes float32 with a row for each sample, and gives a number for each, or a row if the model has several outputs.
    fn predict(&self, samples: &Bound<PyAny>) -> PyResult<Export> {
        let samples = Tensor::<f32, 2>::from_python(self.model.device(), samples)?;
        let [rows, columns] = samples.shape();
        if columns != self.features {
            return Err(PyValueError::new_err(format!(
                "the model has {} features, and the samples {columns}",
                self.features
            )));
        }
        let mut result =
            Scratch::<f32>::zeroed(rows.saturating_mul(self.outputs)).to_device(self.model.device())?;
        let mut predictions = result.field_mut(|all| all)?;
        // SAFETY: every split is on one of the samples' columns, and each thread writes only its own row.
        unsafe { self.kernel.launch_n(rows, (&self.model, &samples, &mut predictions)) }?;
        let predictions = predictions.export_mut()?;
        Ok(if self.outputs == 1 { predictions } else { predictions.reshape(&[rows, self.outputs])? })
    }

    /// The bytes that have gone to the device and come from it so far.
    fn traffic(&self) -> (usize, usize) {
        let counters = self.model.device().counters();
        (counters.uploaded_bytes, counters.downloaded_bytes)
    }
}

#[pymodule]
mod forest {
    #[pymodule_export]
    use super::Forest;
}
