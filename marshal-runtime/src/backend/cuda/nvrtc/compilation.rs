//! One run of NVRTC.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use cudarc::nvrtc::sys::nvrtcProgram;

use super::api::{Failure, Nvrtc};
use super::choice::Code;
use crate::backend::Unit;
use crate::backend::binaries::Binary;
use crate::error::{Error, Result};

type SizeOf = unsafe fn(&Nvrtc, nvrtcProgram, *mut usize) -> Result<(), Failure>;
type CopyOut = unsafe fn(&Nvrtc, nvrtcProgram, *mut c_char) -> Result<(), Failure>;

/// Compiles `files`, the main one first. `code` is the kind that `options` produce, or `None` for only the symbol.
pub fn compile(
    nvrtc: &Nvrtc,
    unit: &Unit,
    files: &[(String, String)],
    options: &[String],
    code: Option<Code>,
) -> Result<Binary> {
    let program = Compilation::new(nvrtc, files).map_err(|error| unit.failure(error.to_string()))?;
    let binary = program.run(unit.wanted.address().as_deref().map(c_string).as_deref(), options, code);
    let binary = binary.map_err(|error| unit.failure(program.log().unwrap_or(error.to_string())))?;
    // PTX that is empty still has its NUL.
    if code.is_some() && binary.code.len() <= 1 {
        return Err(Error::argument(format!(
            "with the options {:?}, NVRTC makes no code that a GPU can load; leave out `-dlto` and its like",
            unit.options
        )));
    }
    Ok(binary)
}

fn c_string(text: &str) -> CString {
    // `Program` refuses a NUL in a string, so one here is from a file, where compilers treat it as a space.
    CString::new(text.replace('\0', " ")).expect("it has no NUL")
}

fn pointers<'a>(texts: impl IntoIterator<Item = &'a CString>) -> Vec<*const c_char> {
    texts.into_iter().map(|text| text.as_ptr()).collect()
}

struct Compilation<'a> {
    nvrtc: &'a Nvrtc,
    program: nvrtcProgram,
}

impl<'a> Compilation<'a> {
    fn new(nvrtc: &'a Nvrtc, files: &[(String, String)]) -> Result<Self, Failure> {
        let (names, texts): (Vec<_>, Vec<_>) =
            files[1..].iter().map(|(name, text)| (c_string(name), c_string(text))).unzip();
        let (main, count, mut program) = (c_string(&files[0].1), names.len() as i32, ptr::null_mut());
        let (names, texts) = (pointers(&names), pointers(&texts));
        // SAFETY: both lists hold `count` C strings, and NVRTC copies them all.
        unsafe {
            nvrtc.nvrtcCreateProgram(
                &mut program,
                main.as_ptr(),
                c"marshal.cu".as_ptr(),
                count,
                texts.as_ptr(),
                names.as_ptr(),
            )
        }?;
        Ok(Self { nvrtc, program })
    }

    /// Compiles the program. `address` is a C++ expression such as `&kernel`, whose mangled symbol is wanted.
    fn run(&self, address: Option<&CStr>, options: &[String], code: Option<Code>) -> Result<Binary, Failure> {
        let (Self { nvrtc, program }, mut symbol) = (self, c"".as_ptr());
        let options: Vec<_> = options.iter().map(|option| c_string(option)).collect();
        // SAFETY: the program is live, the options are C strings, and `symbol` is one that the program keeps alive.
        let symbol = unsafe {
            address.map_or(Ok(()), |address| nvrtc.nvrtcAddNameExpression(*program, address.as_ptr()))?;
            nvrtc.nvrtcCompileProgram(*program, options.len() as i32, pointers(&options).as_ptr())?;
            address.map_or(Ok(()), |address| {
                nvrtc.nvrtcGetLoweredName(*program, address.as_ptr(), &mut symbol)
            })?;
            CStr::from_ptr(symbol).to_string_lossy().into_owned()
        };
        let code = match code {
            None => Vec::new(),
            Some(Code::Ptx) => self.output(Nvrtc::nvrtcGetPTXSize, Nvrtc::nvrtcGetPTX)?,
            Some(_) => self.output(Nvrtc::nvrtcGetCUBINSize, Nvrtc::nvrtcGetCUBIN)?,
        };
        Ok(Binary { code, symbol })
    }

    /// Fetches one of the program's outputs. `size_of` and `copy_out` must be NVRTC's two functions for that output.
    fn output(&self, size_of: SizeOf, copy_out: CopyOut) -> Result<Vec<u8>, Failure> {
        let mut size = 0;
        // SAFETY: the program is live.
        unsafe { size_of(self.nvrtc, self.program, &mut size) }?;
        let mut bytes = vec![0u8; size];
        if size > 0 {
            // SAFETY: `bytes` has the size that NVRTC asked for.
            unsafe { copy_out(self.nvrtc, self.program, bytes.as_mut_ptr().cast()) }?;
        }
        Ok(bytes)
    }

    fn log(&self) -> Option<String> {
        let log = self.output(Nvrtc::nvrtcGetProgramLogSize, Nvrtc::nvrtcGetProgramLog).ok()?;
        let log = CStr::from_bytes_until_nul(&log).ok()?;
        (!log.is_empty()).then(|| log.to_string_lossy().into_owned())
    }
}

impl Drop for Compilation<'_> {
    fn drop(&mut self) {
        // SAFETY: the program is live, and not used again.
        _ = unsafe { self.nvrtc.nvrtcDestroyProgram(&mut self.program) };
    }
}
