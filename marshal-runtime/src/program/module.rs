//! A loaded program, whose kernels share their variables.

use std::fmt;

use super::code::Code;
use super::global::Global;
use super::kernel::Kernel;
use super::signature::Signature;
use crate::backend::{self, Lookup, Unit, Variable};
use crate::cxx::included::Included;
use crate::cxx::variables;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::header::Subject;
use crate::image::shape::PointerFree;
use crate::layout::Type;

/// A program on a device, from [`Program::load`](crate::Program::load). Its kernels share its `__constant__` and
/// `__device__` variables. They and its [`Global`]s keep it loaded.
///
/// ```
/// use marshal_runtime::{Device, Program};
///
/// let source = "__constant__ int step; __device__ int total;
///     __global__ void add() { atomicAdd(&total, step); }";
/// let module = Program::new(source).load(&Device::auto()?)?;
/// module.global::<i32>("step")?.write(&2)?;
/// // SAFETY: the one write is atomic.
/// unsafe { module.kernel::<()>("add")?.launch_n(256, ()) }?;
/// assert_eq!(module.global::<i32>("total")?.read()?, 512);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
pub struct Module {
    loaded: Box<dyn backend::Module>,
    code: Code,
    /// The source files as they were compiled, to notice later changes. `None` for a built module.
    included: Option<Included>,
    device: Device,
}

impl Module {
    pub(super) fn new(code: &Code, device: &Device) -> Result<Self> {
        let (loaded, included) = match code.check(&Subject::Module)? {
            Some(unit) => (device.backend().compile_module(&unit)?, Some(unit.included)),
            None => (device.backend().load(code.built()?)?, None),
        };
        Ok(Self { loaded, code: code.clone(), included, device: device.clone() })
    }

    /// The kernel `name`, checked against `S` as [`Program::kernel`](crate::Program::kernel) does.
    ///
    /// If the source has variables, it must instantiate each template that is asked for here.
    pub fn kernel<S: Signature>(&self, name: &str) -> Result<Kernel<S>> {
        let _span = span!("kernel", name);
        let unit = self.check(&Subject::Kernel { name, parameters: S::marshal_parameters() })?;
        let found = self.loaded.kernel(unit.as_ref().map_or(Lookup::Symbol(name), Lookup::Unit))?;
        let function = match (found, unit) {
            (Some(function), _) => Ok(function),
            // The source has no variables to share, so the kernel can be compiled as a module of its own.
            (None, Some(unit)) if !variables::has_any(&unit.included) => self.device.backend().compile(&unit),
            (None, Some(_)) => Err(Error::argument(format!(
                "the module has no code for `{name}`; instantiate it in the source: `template __global__ void {name}(..);`"
            ))),
            (None, None) => Err(Error::argument(format!(
                "the module has no kernel `{name}`; declare it `extern \"C\"`, or give its mangled name"
            ))),
        };
        Ok(Kernel::new(&self.device, name, function?))
    }

    /// The `__constant__` or `__device__` variable `name`, which may have a namespace. `T` holds no pointer, but
    /// may hold a [`DevicePointer`](crate::DevicePointer).
    ///
    /// From source, the C++ compiler checks its type against `T`. In a built module only its size can be checked.
    pub fn global<T: PointerFree>(&self, name: &str) -> Result<Global<T>> {
        let _span = span!("global", name);
        // The check for writing also fails for a `const` variable, so try again for reading only.
        let (variable, is_const) = match self.variable(name, T::MARSHAL_TYPE, true) {
            Err(Error::Compile { .. }) => (self.variable(name, T::MARSHAL_TYPE, false)?, true),
            found => (found?, false),
        };
        let (theirs, ours) = (variable.bytes(), T::MARSHAL_TYPE.size);
        if theirs != ours {
            let rust = std::any::type_name::<T>();
            return Err(Error::argument(format!("`{name}` has {theirs} bytes, but `{rust}` has {ours}")));
        }
        Ok(Global::new(&self.device, name, variable, is_const))
    }

    fn variable(&self, name: &str, ty: &'static Type, is_written: bool) -> Result<Box<dyn Variable>> {
        let (unit, symbol) = (self.check(&Subject::Variable { name, ty, is_written })?, mangled(name));
        let found = self.loaded.variable(unit.as_ref().map_or(Lookup::Symbol(&symbol), Lookup::Unit))?;
        found.ok_or_else(|| Error::argument(format!("the module has no variable `{name}` in device memory")))
    }

    fn check(&self, subject: &Subject) -> Result<Option<Unit>> {
        let unit = self.code.check(subject)?;
        match self.included.as_ref().and_then(Included::changed) {
            Some(file) => Err(Error::argument(format!(
                "{} has changed since the module was loaded; load it again",
                file.display()
            ))),
            None => Ok(unit),
        }
    }
}

/// The symbol that nvcc gives a variable.
fn mangled(name: &str) -> String {
    let parts = name.trim_start_matches("::").split("::");
    match parts.collect::<Vec<_>>()[..] {
        [alone] => alone.to_owned(),
        ref nested => {
            format!("_ZN{}E", String::from_iter(nested.iter().map(|part| format!("{}{part}", part.len()))))
        }
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Module(on {})", self.device)
    }
}
