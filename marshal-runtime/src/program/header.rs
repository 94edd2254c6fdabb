//! The header for kernels that are built elsewhere.

use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, io};

use cudarc::driver::sys::CUresult;
use cudarc::driver::{CudaModule, DriverError};

use crate::access::DeviceDeep;
use crate::backend::cuda::failed;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::header::{Rendered, rust};
use crate::layout::Type;

/// The declarations of some types: in C++ for nvcc, NVRTC or a plain C++17 compiler, or in Rust. It needs no device.
///
/// Headers that share types can be included in one file.
///
/// ```
/// use marshal_runtime::{DeviceDeep, Header};
///
/// #[derive(DeviceDeep)]
/// struct Mesh {
///     indices: Vec<u32>,
/// }
///
/// let text = Header::new().with::<Mesh>().render()?;
/// assert!(text.contains("::marshal::Slice<unsigned int> indices;"));
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
#[derive(Clone, Default)]
pub struct Header {
    pub(super) roots: Vec<&'static Type>,
    pub(super) namespace: String,
}

impl Header {
    /// A header of no types yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `T`, and every type that it holds or points to.
    #[must_use]
    pub fn with<T: DeviceDeep + ?Sized>(mut self) -> Self {
        self.roots.push(T::MARSHAL_TYPE);
        self
    }

    /// Declares the types in a namespace such as `sim` or `sim::gpu`. Those with
    /// `#[device(cpp = ..)]` stay where they are.
    #[must_use]
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    /// The text, which is the same on every run and asserts every size, alignment and offset.
    ///
    /// Fails if two different types would have the same name.
    pub fn render(&self) -> Result<String> {
        Ok(self.rendered()?.to_string())
    }

    /// As [`render`](Self::render), for a kernel in Rust: a `no_std` module that needs only `core`. It has no use for a
    /// [`namespace`](Self::namespace).
    ///
    /// ```
    /// use marshal_runtime::{DeviceDeep, Header};
    ///
    /// #[derive(DeviceDeep)]
    /// struct Mesh {
    ///     indices: Vec<u32>,
    /// }
    ///
    /// let text = Header::new().with::<Mesh>().render_rust()?;
    /// assert!(text.contains("pub indices: marshal::Slice<u32>,"));
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn render_rust(&self) -> Result<String> {
        rust::render(&self.roots, &self.rendered()?)
    }

    /// Writes the header to `path`, unless that has it already, so that what depends on the file is
    /// not rebuilt for nothing. Creates missing folders. Returns whether it wrote.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<bool> {
        write(path.as_ref(), &self.render()?)
    }

    /// As [`write`](Self::write), for the Rust module.
    pub fn write_rust(&self, path: impl AsRef<Path>) -> Result<bool> {
        write(path.as_ref(), &self.render_rust()?)
    }

    /// Fails unless the file at `path`, such as a committed one, is this header. Line endings and a
    /// byte order mark do not count.
    pub fn check(&self, path: impl AsRef<Path>) -> Result<()> {
        check(path.as_ref(), &self.render()?)
    }

    /// As [`check`](Self::check), for the Rust module.
    pub fn check_rust(&self, path: impl AsRef<Path>) -> Result<()> {
        check(path.as_ref(), &self.render_rust()?)
    }

    /// Fails, naming the type, unless `module` was built with a header that has these types as they
    /// are now. [`Program::from_ptx`](crate::Program::from_ptx) does this by itself.
    pub fn check_module(&self, device: &Device, module: &Arc<CudaModule>) -> Result<()> {
        let stream = device.gpu_stream("checking a module")?;
        stream.context().bind_to_thread().map_err(failed("checking a module"))?;
        self.rendered()?.check_module(|symbol| match module.get_global(symbol, stream) {
            Err(DriverError(CUresult::CUDA_ERROR_NOT_FOUND)) => Ok(false),
            found => found.map(|_| true).map_err(failed("checking a module")),
        })
    }

    pub(super) fn rendered(&self) -> Result<Rendered> {
        Rendered::new(&self.roots, &self.namespace)
    }
}

fn write(path: &Path, text: &str) -> Result<bool> {
    if first_difference(path, text)?.is_none() {
        return Ok(false);
    }
    let written = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, text));
    written.map(|()| true).map_err(|cause| Error::File { path: path.to_owned(), cause })
}

fn check(path: &Path, text: &str) -> Result<()> {
    first_difference(path, text)?
        .map_or(Ok(()), |difference| Err(Error::StaleHeader { path: path.to_owned(), difference }))
}

/// Describes where the file at `path` first differs from `text`; `None` if they match.
fn first_difference(path: &Path, text: &str) -> Result<Option<String>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return Ok(Some("it does not exist".to_owned()));
        }
        read => read.map_err(|cause| Error::File { path: path.to_owned(), cause })?,
    };
    let held = String::from_utf8_lossy(&bytes);
    let (mut held, mut wanted) = (held.trim_start_matches('\u{feff}').trim_end().lines(), text.lines());
    let mut lines = (1..).map_while(|number| {
        Some((number, held.next(), wanted.next())).filter(|line| line.1.or(line.2).is_some())
    });
    let difference = lines.find(|(_, held, wanted)| held != wanted);
    Ok(difference.map(|(number, ..)| format!("it differs from line {number} on")))
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Header").field("namespace", &self.namespace).finish_non_exhaustive()
    }
}
