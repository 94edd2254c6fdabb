//! The header for kernels that are built elsewhere.

use std::fmt;

use crate::access::DeviceDeep;
use crate::error::Result;
use crate::header::Rendered;
use crate::layout::Type;

/// The C++ declarations of some types, for nvcc, NVRTC or a plain C++17 compiler. It needs no device.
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
}

impl Header {
    /// A header of no types yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `T`, and every type that it holds or points to.
    #[must_use]
    pub fn with<T: DeviceDeep + ?Sized>(mut self) -> Self {
        self.roots.push(T::DEVICE_TYPE);
        self
    }

    /// The text, which is the same on every run and asserts every size, alignment and offset.
    ///
    /// Fails if two different types would have the same name.
    pub fn render(&self) -> Result<String> {
        Ok(Rendered::new(&self.roots)?.to_string())
    }
}

impl fmt::Debug for Header {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Header").finish_non_exhaustive()
    }
}
