//! The tests' kernels in Rust. Each runs on one thread, of a GPU or of the CPU.

#![no_std]
#![cfg_attr(target_arch = "nvptx64", feature(abi_ptx, stdarch_nvptx))]
#![deny(warnings)]

/// Returns the line if the condition is false.
macro_rules! check {
    ($condition:expr) => {
        if !($condition) {
            return line!().into();
        }
    };
}

mod checksum;
mod library;
mod others;
mod zoo;

mod types {
    include!(env!("TYPES"));
}

#[cfg(not(target_arch = "nvptx64"))]
extern crate std;

#[cfg(target_arch = "nvptx64")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unsafe { core::arch::nvptx::trap() }
}

macro_rules! kernels {
    ($($name:ident($root:ty) => $function:path;)*) => {$(
        #[cfg(target_arch = "nvptx64")]
        #[unsafe(no_mangle)]
        pub unsafe extern "ptx-kernel" fn $name(root: *mut $root, result: *mut u64) {
            unsafe { *result = $function(&mut *root) };
        }

        #[cfg(not(target_arch = "nvptx64"))]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(root: *mut $root, result: *mut u64) {
            unsafe { *result = $function(&mut *root) };
        }
    )*};
}

kernels! {
    checksum(types::Walk) => checksum::of;
    inspect_zoo(types::Zoo) => zoo::first_wrong_line;
    inspect_library(types::Library) => library::first_wrong_line;
    inspect_others(types::Others) => others::first_wrong_line;
    past_the_end(types::Others) => others::past_the_end;
    build(types::Others) => others::build;
}
