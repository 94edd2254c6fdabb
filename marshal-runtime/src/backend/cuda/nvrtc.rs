//! Compiles with NVRTC to machine code, which unlike PTX also loads on a driver older than NVRTC.
//! cudarc's own wrapper offers only PTX and no headers in memory.

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use super::library;
use crate::backend::{Binary, Unit};
use crate::error::{Error, Result};

/// Needs no GPU. `architecture` is like `sm_90`.
pub fn compile(unit: &Unit, architecture: &str) -> Result<Binary> {
    if !library::has_nvrtc() {
        return Err(Error::unavailable(
            "NVRTC (libnvrtc) was not found; install the CUDA toolkit, or PyPI's `cuda-toolkit[nvrtc]`, \
             and put its library folder on LD_LIBRARY_PATH",
        ));
    }
    let mut options = vec![
        format!("--gpu-architecture={architecture}"),
        // As on the host device, a method in an existing header needs no `__device__`.
        "--device-as-default-execution-space".to_owned(),
        "--generate-line-info".to_owned(),
    ];
    if !unit.options.iter().any(|option| option.trim_start_matches('-').starts_with("std=")) {
        options.push("--std=c++17".to_owned());
    }
    options.extend(
        unit.defines.iter().map(|define| format!("--define-macro={define}")).chain(unit.options.clone()),
    );
    options.extend(unit.include_dirs.iter().map(|dir| format!("--include-path={}", dir.display())));
    let failure = |log| Error::Compile { kernel: unit.kernel.clone(), log };
    let program = Compilation::new(unit).map_err(|error| failure(error.to_string()))?;
    program
        .run(&c_string(&unit.kernel), &options)
        .map_err(|error| failure(program.log().unwrap_or(error.to_string())))
}

fn c_string(text: &str) -> CString {
    CString::new(text).expect("`Program` refuses text with a NUL")
}

struct Compilation(sys::nvrtcProgram);

impl Compilation {
    fn new(unit: &Unit) -> Result<Self, NvrtcError> {
        let files: Vec<_> = unit.files.iter().map(|(name, text)| (c_string(name), c_string(text))).collect();
        let (names, texts): (Vec<_>, Vec<_>) =
            files.iter().map(|(name, text)| (name.as_ptr(), text.as_ptr())).unzip();
        let (main, count) = (c_string(&unit.main), files.len() as i32);
        let mut program = ptr::null_mut();
        // SAFETY: both lists hold `count` C strings, and NVRTC copies them all.
        unsafe {
            sys::nvrtcCreateProgram(
                &mut program,
                main.as_ptr(),
                c"marshal.cu".as_ptr(),
                count,
                texts.as_ptr(),
                names.as_ptr(),
            )
        }
        .result()?;
        Ok(Self(program))
    }

    fn run(&self, kernel: &CStr, options: &[String]) -> Result<Binary, NvrtcError> {
        let (mut size, mut symbol) = (0, ptr::null::<c_char>());
        // SAFETY: the program is live, `code` has the size that NVRTC asked for, and the symbol is
        // a C string that lives as long as the program.
        unsafe {
            sys::nvrtcAddNameExpression(self.0, kernel.as_ptr()).result()?;
            result::compile_program(self.0, options)?;
            sys::nvrtcGetCUBINSize(self.0, &mut size).result()?;
            let mut code = vec![0u8; size];
            sys::nvrtcGetCUBIN(self.0, code.as_mut_ptr().cast()).result()?;
            sys::nvrtcGetLoweredName(self.0, kernel.as_ptr(), &mut symbol).result()?;
            Ok(Binary { code, symbol: CStr::from_ptr(symbol).to_string_lossy().into_owned() })
        }
    }

    fn log(&self) -> Option<String> {
        // SAFETY: the program is live.
        let log = unsafe { result::get_program_log(self.0) }.ok()?;
        let log = CStr::from_bytes_until_nul(bytemuck::cast_slice(&log)).ok()?;
        (!log.is_empty()).then(|| log.to_string_lossy().into_owned())
    }
}

impl Drop for Compilation {
    fn drop(&mut self) {
        // SAFETY: the program is live, and not used again.
        _ = unsafe { sys::nvrtcDestroyProgram(&mut self.0) };
    }
}
