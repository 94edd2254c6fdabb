//! `thrust::sort_by_key` on two fields, and what stands in where there is no GPU or no nvcc.

use std::io::ErrorKind;
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Result, ensure};
use libloading::Library;
use marshal_runtime::cudarc::driver::sys::{CUdeviceptr, CUstream};
use marshal_runtime::cudarc::driver::{DevicePtrMut, DeviceSlice};
use marshal_runtime::{Device, FieldMut, Header};

use crate::Atom;

type SortAtoms = unsafe extern "C" fn(CUdeviceptr, CUdeviceptr, usize, CUstream) -> bool;

pub enum Sorter {
    Thrust(Library),
    StandIn { because: &'static str },
}

impl Sorter {
    pub fn for_device(device: &Device) -> Result<Self> {
        let Some(stream) = device.stream() else {
            return Ok(Self::StandIn { because: "this is the host device" });
        };
        let (major, minor) = stream.context().compute_capability()?;
        let dir = tempfile::tempdir()?;
        fs::write(dir.path().join("md.cuh"), Header::new().with::<Atom>().render()?)?;
        fs::write(dir.path().join("sort.cu"), include_str!("../../kernels/md_sort.cu"))?;

        let mut nvcc = Command::new("nvcc");
        nvcc.args([
            "-O2",
            "-shared",
            "-Xcompiler=-fPIC",
            &format!("-arch=sm_{major}{minor}"),
            "sort.cu",
            "-o",
            "sort.so",
        ]);
        match nvcc.current_dir(&dir).status() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return Ok(Self::StandIn { because: "nvcc, which Thrust needs, is not on PATH" });
            }
            status => ensure!(status?.success(), "nvcc could not build the sort"),
        }
        // SAFETY: the library is the source above and the CUDA runtime.
        Ok(Self::Thrust(unsafe { Library::new(dir.path().join("sort.so")) }?))
    }

    pub fn sort_by_key(&self, cells: &mut FieldMut<[i32]>, atoms: &mut FieldMut<[Atom]>) -> Result<()> {
        let Self::Thrust(library) = self else {
            let mut pairs: Vec<_> = cells.read()?.into_iter().zip(atoms.read()?).collect();
            pairs.sort_by_key(|(cell, _)| *cell);
            let (sorted_cells, sorted_atoms): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            cells.write(&sorted_cells)?;
            return Ok(atoms.write(&sorted_atoms)?);
        };
        let (mut cells, mut atoms) = (cells.as_cuda_mut()?, atoms.as_cuda_mut()?);
        let (stream, count) = (cells.stream().clone(), cells.len().min(atoms.len()));
        let ((cells, _cells_in_use), (atoms, _atoms_in_use)) =
            (cells.device_ptr_mut(&stream), atoms.device_ptr_mut(&stream));
        // SAFETY: this is the function's signature, and both arrays have `count` elements.
        let sorted =
            unsafe { library.get::<SortAtoms>(b"sort_atoms")?(cells, atoms, count, stream.cu_stream()) };
        ensure!(sorted, "Thrust failed");
        Ok(())
    }
}

impl fmt::Display for Sorter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Thrust(_) => write!(f, "thrust::sort_by_key"),
            Self::StandIn { because } => write!(f, "the standard library's, because {because}"),
        }
    }
}
