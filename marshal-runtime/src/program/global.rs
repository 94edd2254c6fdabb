//! A variable of a module.

use std::fmt;
use std::marker::PhantomData;

use crate::access::OnDevice;
use crate::backend::Variable;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::pack::pack_flat;
use crate::image::shape::PointerFree;

/// A `__constant__` or `__device__` variable, from [`Module::global`](crate::Module::global).
///
/// Writes and reads are ordered with the module's kernels, on its device's stream.
pub struct Global<T> {
    variable: Box<dyn Variable>,
    device: Device,
    name: String,
    is_const: bool,
    value: PhantomData<fn(T) -> T>,
}

impl<T: PointerFree> Global<T> {
    pub(super) fn new(device: &Device, name: &str, variable: Box<dyn Variable>, is_const: bool) -> Self {
        Self { variable, device: device.clone(), name: name.to_owned(), is_const, value: PhantomData }
    }

    /// Sets the value that later launches see. In a module from source, writing a `const` variable is an error.
    pub fn write(&self, value: &T) -> Result<()> {
        if self.is_const {
            let name = &self.name;
            return Err(Error::argument(format!(
                "`{name}` is `const`, so kernels may have its value compiled in"
            )));
        }
        self.device.refuse_capture()?;
        let mut bytes = vec![0; T::MARSHAL_TYPE.size];
        pack_flat(std::slice::from_ref(value), &mut bytes)?;
        self.variable.write(self.device.backend(), &bytes)?;
        let mut counters = self.device.backend.counters.lock();
        counters.copies += 1;
        counters.uploaded_bytes += bytes.len();
        Ok(())
    }

    /// The value once earlier launches are done, validated as in any read.
    pub fn read(&self) -> Result<T> {
        self.device.refuse_capture()?;
        let bytes = self.variable.read(self.device.backend())?;
        let mut counters = self.device.backend.counters.lock();
        counters.copies += 1;
        counters.downloaded_bytes += bytes.len();
        drop(counters);
        OnDevice::read_bytes(&bytes)
    }
}

impl<T> fmt::Debug for Global<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Global({} on {})", self.name, self.device)
    }
}
