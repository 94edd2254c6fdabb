//! A program's code and settings, and the check of a kernel or variable against its Rust type.

use super::header::Header;
use super::source::Settings;
use crate::backend::Unit;
use crate::backend::cuda::built;
use crate::error::{Error, Result};
use crate::header::{Subject, is_name};

#[derive(Clone, Debug)]
pub struct Code {
    pub form: Form,
    pub header: Header,
    pub settings: Settings,
}

#[derive(Clone, Debug)]
pub enum Form {
    Source(String),
    Ptx(String),
    Cubin(Vec<u8>),
}

impl Code {
    /// For source, returns the unit whose compilation checks `subject`. For a built module, checks its fingerprints and
    /// returns `None`.
    pub fn check(&self, subject: &Subject) -> Result<Option<Unit>> {
        let kind = match subject {
            Subject::Module => None,
            Subject::Kernel { .. } => Some("function"),
            Subject::Variable { .. } => Some("variable"),
        };
        if let Some(kind) = kind.filter(|_| !is_name(subject.name(), "_:<>, -")) {
            return Err(Error::argument(format!("{:?} is not the name of a C++ {kind}", subject.name())));
        }
        let mut header = self.header.clone();
        header.roots.splice(..0, subject.types());
        let header = header.rendered()?;
        if let Form::Source(source) = &self.form {
            return self.settings.unit(source, &header, subject).map(Some);
        }
        let built = self.built()?;
        header.check_module(|symbol| Ok(memchr::memmem::find(&built, symbol.as_bytes()).is_some()))?;
        Ok(None)
    }

    /// The bytes of a built module as the driver takes them; empty for source.
    pub fn built(&self) -> Result<Vec<u8>> {
        match &self.form {
            Form::Source(_) => Ok(Vec::new()),
            Form::Ptx(text) => Ok([text.as_bytes(), b"\0"].concat()),
            Form::Cubin(bytes) => built::loadable(bytes),
        }
    }
}
