//! What kernels come from: source to compile now, or a module that was built ahead of time.

use std::path::PathBuf;

use super::header::Header;
use super::kernel::Kernel;
use super::signature::Signature;
use super::source::{CHECK_BOUNDS, Settings};
use crate::access::DeviceDeep;
use crate::backend::cuda::{built, nvrtc};
use crate::backend::{Binary, Unit};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::header::{Rendered, is_name};

/// CUDA C++ source that is compiled at run time, or a module that nvcc has built.
///
/// Source needs no `#include` for the Rust types in a kernel's signature: their header is put in
/// front of it. Compiler messages call it `kernel.cu`, and have its own line numbers.
#[derive(Clone, Debug)]
pub struct Program {
    code: Code,
    header: Header,
    settings: Settings,
}

#[derive(Clone, Debug)]
enum Code {
    Source(String),
    Ptx(String),
    Cubin(Vec<u8>),
}

impl Program {
    /// Nothing is compiled until [`kernel`](Self::kernel).
    pub fn new(source: impl Into<String>) -> Self {
        Self::of(Code::Source(source.into()))
    }

    /// What `nvcc -ptx` has built from a file that includes a [`Header`]. It runs only on a GPU.
    ///
    /// The settings for a compiler do not apply to it.
    pub fn from_ptx(ptx: impl AsRef<str>) -> Self {
        Self::of(Code::Ptx(ptx.as_ref().trim_start_matches('\u{feff}').to_owned()))
    }

    /// As [`from_ptx`](Self::from_ptx), for what `nvcc -cubin` has built. [`kernel`](Self::kernel) refuses
    /// bytes that are cut short.
    pub fn from_cubin(cubin: impl Into<Vec<u8>>) -> Self {
        Self::of(Code::Cubin(cubin.into()))
    }

    fn of(code: Code) -> Self {
        Self { code, header: Header::new(), settings: Settings::default() }
    }

    /// Adds `T` to the types in a kernel's signature, which source gets declared and a built
    /// module is checked for.
    #[must_use]
    pub fn with<T: DeviceDeep + ?Sized>(self) -> Self {
        Self { header: self.header.with::<T>(), ..self }
    }

    /// Declares the types in a namespace, as [`Header::namespace`] does.
    #[must_use]
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { header: self.header.namespace(namespace), ..self }
    }

    /// Makes `#include "name"` find `text`, in the source and for `#[device(include = "name")]`.
    #[must_use]
    pub fn include_file(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        self.settings.files.insert(name.into(), text.into());
        self
    }

    /// Adds a folder to look for includes in.
    #[must_use]
    pub fn include_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.settings.include_dirs.push(dir.into());
        self
    }

    /// Defines a macro, as `-Dname=value` does, for the source and its includes. marshal's own C++ does not see it.
    #[must_use]
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.settings.defines.insert(name.into(), value.to_string());
        self
    }

    /// Adds an option for NVRTC, such as `--use_fast_math`, or `-arch=sm_90a` in place of the card's own
    /// architecture. The host device ignores it.
    #[must_use]
    pub fn option(mut self, option: impl Into<String>) -> Self {
        self.settings.options.push(option.into());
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
    /// `extern "C"`, and `name` may have a namespace or template arguments. A process compiles each
    /// kernel of a source once, however often and on whichever device it is asked for.
    ///
    /// A built module is refused if it was built against a stale header. `name` is the symbol, so the
    /// kernel is best `extern "C"`. That its parameters are `S` is for whoever launches it to vouch for.
    pub fn kernel<S: Signature>(&self, device: &Device, name: &str) -> Result<Kernel<S>> {
        let _span = span!("kernel", name);
        let load = |code: Vec<u8>| {
            let has = |symbol: &str| Ok(memchr::memmem::find(&code, symbol.as_bytes()).is_some());
            self.header_for::<S>(name)?.check_module(has)?;
            device.backend().load(Binary { code, symbol: name.to_owned() })
        };
        let function = match &self.code {
            Code::Source(source) => device.backend().compile(&self.unit::<S>(source, name)?),
            Code::Ptx(text) => load([text.as_bytes(), b"\0"].concat()),
            Code::Cubin(bytes) => load(built::loadable(bytes)?),
        };
        Ok(Kernel::new(device, name, function?))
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
        let Code::Source(source) = &self.code else {
            return Err(Error::argument("this program is built already; `cubin` compiles source"));
        };
        nvrtc::cubin(&self.unit::<S>(source, name)?, architecture)
    }

    fn unit<S: Signature>(&self, source: &str, kernel: &str) -> Result<Unit> {
        self.settings.unit(source, &self.header_for::<S>(kernel)?, kernel, &S::marshal_parameters())
    }

    fn header_for<S: Signature>(&self, kernel: &str) -> Result<Rendered> {
        if !is_name(kernel, "_:<>, -") {
            return Err(Error::argument(format!("{kernel:?} is not the name of a C++ function")));
        }
        let mut header = self.header.clone();
        header.roots.splice(..0, S::marshal_parameters().iter().map(|parameter| parameter.ty));
        header.rendered()
    }
}
