//! A module on the host device, and its variables.

use std::sync::Arc;

use parking_lot::Mutex;

use super::compile;
use super::function::HostKernel;
use super::library::Library;
use super::symbols::Definition;
use crate::backend::{Backend, Function, Lookup, Module, Unit, Variable};
use crate::error::{Error, Result};

#[derive(Clone)]
pub struct HostModule {
    queue: Arc<Mutex<()>>,
    library: Arc<Library>,
}

impl HostModule {
    pub fn new(queue: Arc<Mutex<()>>, unit: &Unit) -> Result<Self> {
        Ok(Self { queue, library: Arc::new(Library::new(compile::compile(unit)?)) })
    }
}

impl Module for HostModule {
    fn kernel(&self, lookup: Lookup) -> Result<Option<Box<dyn Function>>> {
        let Lookup::Unit(unit) = lookup else { return Ok(None) };
        let mut kernel = HostKernel::alone(self.queue.clone(), unit)?;
        Ok(self.library.subject_of(&kernel.library)?.map(|copy| {
            kernel.in_module = Some((self.library.clone(), copy));
            Box::new(kernel) as _
        }))
    }

    fn variable(&self, lookup: Lookup) -> Result<Option<Box<dyn Variable>>> {
        let Lookup::Unit(unit) = lookup else { return Ok(None) };
        let found = self.library.subject_of(&Library::new(compile::compile(unit)?))?;
        Ok(found.map(|definition| Box::new(HostVariable { module: self.clone(), definition }) as _))
    }
}

struct HostVariable {
    module: HostModule,
    definition: Definition,
}

impl Variable for HostVariable {
    fn bytes(&self) -> usize {
        self.definition.bytes
    }

    fn write(&self, _: &dyn Backend, bytes: &[u8]) -> Result<()> {
        if !self.definition.is_writable {
            return Err(Error::argument("the host's compiler has put this variable in read-only memory"));
        }
        let _turn = self.module.queue.lock();
        // SAFETY: it is this library's variable, and the lock keeps kernels out.
        unsafe { self.module.library.write(&self.definition, bytes) };
        Ok(())
    }

    fn read(&self, _: &dyn Backend) -> Result<Vec<u8>> {
        let _turn = self.module.queue.lock();
        // SAFETY: as in `write`.
        unsafe { self.module.library.read(&self.definition) }
    }
}
