//! A compiled library, which is loaded into this process at its first launch.
//!
//! Loading runs the source's initialisers, so no safe call may do it. Until then, writes to variables are buffered.

use std::collections::HashMap;
use std::{fs, ptr};

use parking_lot::Mutex;

use super::abi::{ENTRY, EntryPoint};
use super::compile;
use super::symbols::{Definition, Symbols};
use crate::error::{Error, Result};

pub struct Library {
    code: Vec<u8>,
    state: Mutex<State>,
}

enum State {
    /// Not loaded yet. Holds the bytes written to each variable, by the variable's offset.
    Waiting(HashMap<usize, Vec<u8>>),
    Loaded {
        entry: usize,
        _library: libloading::Library,
    },
}

impl Library {
    pub fn new(code: Vec<u8>) -> Self {
        Self { code, state: Mutex::new(State::Waiting(HashMap::new())) }
    }

    /// What follows `start` in the first C string of the library that has it.
    pub fn marker(&self, start: &str) -> Option<String> {
        let rest = &self.code[memchr::memmem::find(&self.code, start.as_bytes())? + start.len()..];
        Some(String::from_utf8_lossy(&rest[..memchr::memchr(0, rest)?]).into_owned())
    }

    /// This library's definition of what `marshal_subject` points to in `other`, which has the same source.
    pub fn subject_of(&self, other: &Library) -> Result<Option<Definition>> {
        let (own, other) = (Symbols::of(&self.code)?, Symbols::of(&other.code)?);
        Ok(other.names_behind("marshal_subject").into_iter().find_map(|name| own.definition(name)))
    }

    /// Loads the library if need be, and returns the address of `marshal_entry`.
    ///
    /// # Safety
    ///
    /// Running the source's initialisers, and its destructors later, is sound.
    unsafe fn load(&self) -> Result<usize> {
        let mut state = self.state.lock();
        let written = match &*state {
            State::Loaded { entry, .. } => return Ok(*entry),
            State::Waiting(written) => written,
        };
        // Loading from a new file gives each library its own variables, as each module on a GPU has.
        let dir = compile::private_folder()?;
        let path = dir.path().join(libloading::library_filename("marshal_kernel"));
        fs::write(&path, &self.code).map_err(Error::system("writing a compiled kernel"))?;
        let failure = |error: libloading::Error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            Error::system("loading a compiled kernel")(std::io::Error::other(cause))
        };
        // SAFETY: the caller vouches for loading. The symbol is only taken as an address.
        let (entry, library) = unsafe {
            let library = libloading::Library::new(&path).map_err(failure)?;
            (library.get::<*mut u8>(ENTRY).map_err(failure)?.expose_provenance(), library)
        };
        for (&offset, bytes) in written {
            // SAFETY: `write` checked that `offset` and `bytes` fit a writable variable of this library.
            unsafe { at(entry, offset).copy_from(bytes.as_ptr(), bytes.len()) };
        }
        *state = State::Loaded { entry, _library: library };
        Ok(entry)
    }

    /// # Safety
    ///
    /// As [`load`](Self::load).
    pub unsafe fn entry(&self) -> Result<EntryPoint> {
        // SAFETY: the caller vouches for loading, and the prelude gives the symbol this type.
        unsafe { Ok(*ptr::with_exposed_provenance(self.load()?)) }
    }

    /// # Safety
    ///
    /// As [`load`](Self::load).
    pub unsafe fn address_of(&self, definition: &Definition) -> Result<*mut u8> {
        // SAFETY: the caller's promise is the same.
        Ok(at(unsafe { self.load() }?, definition.offset))
    }

    /// # Safety
    ///
    /// `variable` is this library's, and no kernel of it is running.
    pub unsafe fn write(&self, variable: &Definition, bytes: &[u8]) {
        assert!(variable.is_writable && variable.bytes == bytes.len());
        match &mut *self.state.lock() {
            State::Waiting(written) => drop(written.insert(variable.offset, bytes.to_vec())),
            // SAFETY: the symbol table gives the variable this size, in a writable section, and no kernel is running.
            State::Loaded { entry, .. } => unsafe {
                at(*entry, variable.offset).copy_from(bytes.as_ptr(), bytes.len())
            },
        }
    }

    /// # Safety
    ///
    /// As [`write`](Self::write).
    pub unsafe fn read(&self, variable: &Definition) -> Result<Vec<u8>> {
        Ok(match &*self.state.lock() {
            State::Waiting(written) if written.contains_key(&variable.offset) => {
                written[&variable.offset].clone()
            }
            State::Waiting(_) if variable.is_relocated => {
                return Err(Error::argument(
                    "this variable starts with an address, which the host device knows only after the module's first launch",
                ));
            }
            State::Waiting(_) => {
                variable.in_file.clone().map_or(vec![0; variable.bytes], |range| self.code[range].to_vec())
            }
            State::Loaded { entry, .. } => {
                // SAFETY: the symbol table gives the variable this size, and no kernel is running.
                unsafe { std::slice::from_raw_parts(at(*entry, variable.offset), variable.bytes) }.to_vec()
            }
        })
    }
}

fn at(entry: usize, offset: usize) -> *mut u8 {
    ptr::with_exposed_provenance_mut(entry.wrapping_add(offset))
}
