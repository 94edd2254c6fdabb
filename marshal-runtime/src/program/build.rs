//! What kernels come from: source to compile now, or a module that was built ahead of time.

use std::path::PathBuf;

use super::code::{Code, Form};
use super::header::Header;
use super::kernel::Kernel;
use super::module::Module;
use super::signature::Signature;
use super::source::{CHECK_BOUNDS, Settings};
use crate::access::DeviceDeep;
use crate::backend::cuda::nvrtc;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::header::Subject;

/// CUDA C++ source that is compiled at run time, or a module that nvcc has built.
///
/// Source needs no `#include` for the Rust types in a kernel's signature: their header is put in
/// front of it. Compiler messages call it `kernel.cu`, and have its own line numbers.
///
/// ```
/// # use marshal_runtime::{Device, DeviceDeep, Program};
/// let source = "__global__ void scale(marshal::Slice<float>* values) {
///     unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
///     if (i < values->size()) (*values)[i] *= FACTOR;
/// }";
/// let device = Device::auto()?;
/// let scale = Program::new(source).define("FACTOR", 3).kernel::<(*mut Vec<f32>,)>(&device, "scale")?;
///
/// let mut dev = vec![1.0, 2.0].to_device(&device)?;
/// // SAFETY: each thread touches only its own element.
/// unsafe { scale.launch_n(2, (&mut dev,)) }?;
/// assert_eq!(Vec::from_device(&dev)?, [3.0, 6.0]);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Program {
    code: Code,
}

impl Program {
    /// A program from CUDA C++ source. Nothing is compiled until [`kernel`](Self::kernel) or [`load`](Self::load).
    pub fn new(source: impl Into<String>) -> Self {
        Self::of(Form::Source(source.into()))
    }

    /// What `nvcc -ptx` has built from a file that includes a [`Header`]. It runs only on a GPU.
    ///
    /// Compiler settings, such as includes, macros and options, do not apply to it.
    pub fn from_ptx(ptx: impl AsRef<str>) -> Self {
        Self::of(Form::Ptx(ptx.as_ref().trim_start_matches('\u{feff}').to_owned()))
    }

    /// As [`from_ptx`](Self::from_ptx), for what `nvcc -cubin` has built. [`kernel`](Self::kernel) refuses
    /// bytes that are cut short.
    pub fn from_cubin(cubin: impl Into<Vec<u8>>) -> Self {
        Self::of(Form::Cubin(cubin.into()))
    }

    fn of(form: Form) -> Self {
        Self { code: Code { form, header: Header::new(), settings: Settings::default() } }
    }

    /// Adds `T` to the types from a kernel's signature. Source gets its declaration, and a built module is checked
    /// against it.
    #[must_use]
    pub fn with<T: DeviceDeep + ?Sized>(self) -> Self {
        Self { code: Code { header: self.code.header.with::<T>(), ..self.code } }
    }

    /// Declares the types in a namespace, as [`Header::namespace`] does.
    #[must_use]
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { code: Code { header: self.code.header.namespace(namespace), ..self.code } }
    }

    /// Makes `#include "name"` find `text`, in the source and for `#[device(include = "name")]`.
    #[must_use]
    pub fn include_file(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.code.settings.files.insert(name.into(), text.into());
        self
    }

    /// Adds a folder to look for includes in.
    #[must_use]
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.code.settings.include_dirs.push(dir.into());
        self
    }

    /// Defines a macro, as `-Dname=value` does, for the source and its includes. marshal's own C++ does not see it.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.code.settings.defines.insert(name.into(), value.to_string());
        self
    }

    /// Adds an option for NVRTC, such as `--use_fast_math`, or `-arch=sm_90a` in place of the card's own
    /// architecture. The host device ignores it.
    #[must_use]
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.code.settings.options.push(option.into());
        self
    }

    /// Makes `[]` on marshal's containers check its index. One that is out of range is printed with
    /// the length, and ends the kernel. `MARSHAL_CHECK_BOUNDS=1` does this for every program.
    #[must_use]
    pub fn check_bounds(self) -> Self {
        self.define(CHECK_BOUNDS, 1)
    }

    /// The kernel `name` on `device`. `S` is its parameters, as a tuple such as `(*mut Structure, f32)`.
    ///
    /// From source, the C++ compiler checks the parameters against `S`. The kernel need not be
    /// `extern "C"`, and `name` may have a namespace or template arguments. Each kernel
    /// is a module of its own, with its own variables. It is compiled once, and then comes from a cache on disk.
    ///
    /// A built module is refused if it was built against a stale header. `name` is the symbol, so the kernel is best
    /// `extern "C"`. Its parameters cannot be checked, so the caller of `launch` must ensure that they are `S`.
    pub fn kernel<S: Signature>(&self, device: &Device, name: &str) -> Result<Kernel<S>> {
        let _span = span!("kernel", name);
        let subject = Subject::Kernel { name, parameters: S::marshal_parameters() };
        match self.code.check(&subject)? {
            Some(unit) => Ok(Kernel::new(device, name, device.backend().compile(&unit)?)),
            None => Module::new(&self.code, device)?.kernel(name),
        }
    }

    /// The whole program as one module on `device`, so that its kernels share their variables and Rust can reach those.
    ///
    /// There is no signature to take types from, so source needs [`with`](Self::with) for each that it uses.
    pub fn load(&self, device: &Device) -> Result<Module> {
        let _span = span!("load");
        Module::new(&self.code, device)
    }

    /// The machine code that [`kernel`](Self::kernel) would load on a card of this `architecture`.
    /// It needs NVRTC but no GPU, so a test can check that a kernel builds for one.
    ///
    /// ```no_run
    /// let program = marshal_runtime::Program::new("__global__ void clear(float* x) { *x = 0; }");
    /// program.cubin::<(*mut f32,)>("sm_90", "clear")?;
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn cubin<S: Signature>(&self, architecture: &str, name: &str) -> Result<Vec<u8>> {
        let unit = self.code.check(&Subject::Kernel { name, parameters: S::marshal_parameters() })?;
        let unit =
            unit.ok_or_else(|| Error::argument("this program is built already; `cubin` compiles source"))?;
        nvrtc::cubin(&unit, architecture)
    }
}
