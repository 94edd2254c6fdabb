//! The choice among real NVRTCs, for drivers and cards that are not at hand.

use std::ffi::{CStr, c_char};
use std::{env, fs};

use anyhow::Result;
use marshal_runtime::{Device, Program, describe_setup};

use super::{hook, on_each};
use crate::support::fails;
use crate::toolkit;

/// A folder in which pip has installed NVRTC 11.8, 12.0 and 13.0, each with `--target` its version.
pub const NVRTCS: &str = "MARSHAL_TEST_NVRTCS";

const SOURCE: &str = "__global__ void k() {}";

fn packages(version: &str) -> String {
    format!("{}/{version}", env::var(NVRTCS).unwrap())
}

fn libraries(version: &str) -> String {
    format!("{}/nvidia/{}/lib", packages(version), if version == "13.0" { "cu13" } else { "cuda_nvrtc" })
}

/// What the driver is given for a kernel with these options.
fn module(options: &[&str]) -> marshal_runtime::Result<String> {
    let program = options.iter().fold(Program::new(SOURCE), |program, option| program.option(*option));
    program.kernel::<()>(&Device::auto()?, "k")?;
    // SAFETY: that is its type, and the text stays until the next module is loaded.
    let text = unsafe { CStr::from_ptr(hook::<extern "C" fn() -> *const c_char>("stand_in_last_module")()) };
    Ok(text.to_str().unwrap().to_owned())
}

pub fn the_first_nvrtc_that_suits_driver_and_card_is_chosen() -> Result<()> {
    let all = format!("$DRIVER:{}", ["13.0", "12.0", "11.8"].map(libraries).join(":"));
    let oldest_first = format!("$DRIVER:{}", ["11.8", "12.0", "13.0"].map(libraries).join(":"));
    let machines = [
        ("13000", "90", &all, "13.0"),
        ("12040", "90", &all, "12.0"),
        ("11080", "86", &all, "11.8"),
        ("13000", "61", &all, "12.0"),
        ("13000", "70", &all, "12.0"),
        ("11040", "37", &all, "11.8"),
        ("13000", "120", &oldest_first, "13.0"),
    ]
    .map(|(driver, card, path, chosen)| {
        [("STAND_IN_VERSION", driver), ("STAND_IN_CARD", card), ("LD_LIBRARY_PATH", path), ("CHOSEN", chosen)]
    });
    on_each(&machines.each_ref().map(|machine| &machine[..]), || {
        let (setup, chosen) = (describe_setup(), env::var("CHOSEN").unwrap());
        assert!(setup.contains(&format!("NVRTC for GPU 0: {chosen}, {}", libraries(&chosen))), "{setup}");
        assert_eq!(module(&[]).unwrap(), "a cubin");
    });
    Ok(())
}

pub fn nvrtc_is_found_where_pip_conda_and_toolkits_put_it() -> Result<()> {
    let prefix = tempfile::Builder::new().prefix("a [prefix] ").tempdir()?;
    std::os::unix::fs::symlink(libraries("13.0"), prefix.path().join("lib"))?;
    let (prefix, pip) = (prefix.path().to_str().unwrap(), packages("11.8"));
    let file = format!("{}/libnvrtc.so.13", libraries("13.0"));
    // Whatever else this machine has, none builds for sm_37.
    let machines = [
        ("PYTHONPATH", &*pip, "37", "from Python's packages"),
        ("CONDA_PREFIX", &format!("{pip}/nvidia/cuda_nvrtc"), "37", "from CONDA_PREFIX"),
        ("CUDA_HOME", &format!("{pip}/nvidia/cuda_nvrtc"), "37", "from CUDA_HOME"),
        ("MARSHAL_NVRTC", &format!("{prefix}/lib"), "90", "from MARSHAL_NVRTC"),
        ("MARSHAL_NVRTC", &file, "90", "from MARSHAL_NVRTC"),
    ]
    .map(|(name, value, card, origin)| {
        [(name, value.to_owned()), ("STAND_IN_CARD", card.to_owned()), ("ORIGIN", origin.to_owned())]
    });
    let machines = machines.each_ref().map(|machine| {
        Vec::from_iter(
            machine.iter().map(|(name, value)| (*name, &**value)).chain([("LD_LIBRARY_PATH", "$DRIVER")]),
        )
    });
    on_each(&machines.each_ref().map(|machine| &machine[..]), || {
        assert!(describe_setup().contains(&env::var("ORIGIN").unwrap()), "{}", describe_setup());
        assert_eq!(module(&[]).unwrap(), "a cubin");
    });
    Ok(())
}

pub fn a_card_that_is_newer_than_nvrtc_gets_ptx() -> Result<()> {
    on_each(&[&[("MARSHAL_NVRTC", &libraries("12.0")), ("STAND_IN_CARD", "120")]], || {
        assert!(module(&[]).unwrap().contains(".target sm_90\n"));
        assert!(describe_setup().contains("PTX for compute_90"));
    });
    Ok(())
}

pub fn without_one_that_suits_the_error_names_the_versions_and_what_to_install() -> Result<()> {
    let (empty, newest) = (tempfile::tempdir()?, libraries("13.0"));
    fs::write(empty.path().join("libnvrtc.so.12"), "")?;
    let machines = [
        ("12040", "90", &*newest, "CUDA 12.4 driver|sm_90|NVRTC 13.0|nvidia-cuda-nvrtc-cu12==12.*"),
        ("11080", "75", &newest, "CUDA 11.8 driver|sm_75|NVRTC 13.0|nvidia-cuda-nvrtc-cu11==11.*"),
        ("13000", "61", &newest, "CUDA 13.0 driver|sm_61|NVRTC 13.0|nvidia-cuda-nvrtc-cu12==12.*"),
        ("13010", "90", empty.path().to_str().unwrap(), "libnvrtc.so.12|too short|nvidia-cuda-nvrtc==13.*"),
        ("13010", "90", "no such file", "no such file|MARSHAL_NVRTC"),
    ]
    .map(|(driver, card, nvrtc, parts)| {
        [("STAND_IN_VERSION", driver), ("STAND_IN_CARD", card), ("MARSHAL_NVRTC", nvrtc), ("PARTS", parts)]
    });
    on_each(&machines.each_ref().map(|machine| &machine[..]), || {
        fails(module(&[]), &Vec::from_iter(env::var("PARTS").unwrap().split('|')));
    });
    Ok(())
}

pub fn every_nvrtc_builds_the_header_and_takes_the_users_architecture() -> Result<()> {
    let folders = ["11.8", "12.0", "13.0"].map(libraries);
    let machines = folders.each_ref().map(|folder| [("MARSHAL_NVRTC", &**folder)]);
    on_each(&machines.each_ref().map(|machine| &machine[..]), || {
        toolkit::nvrtc_compiles_the_header_and_kernels().unwrap();
        toolkit::nvrtc_checks_signatures_and_declarations().unwrap();
        toolkit::nvrtc_keeps_macros_to_the_users_code().unwrap();
        let own = if env::var("MARSHAL_NVRTC").unwrap() == libraries("11.8") {
            "-arch=sm_89"
        } else {
            "-arch=sm_90a"
        };
        assert_eq!(module(&[own]).unwrap(), "a cubin");
        assert!(module(&["--gpu-architecture=compute_75"]).unwrap().contains(".target sm_75\n"));
        assert!(module(&["-arch", "compute_80"]).unwrap().contains(".target sm_80\n"));
        fails(module(&["-dlto"]), &["-dlto"]);
    });
    Ok(())
}
