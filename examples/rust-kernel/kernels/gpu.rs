//! What only a GPU needs, and all that is unstable: the entry point, the thread's index and the trap.

#![no_std]
#![feature(abi_ptx, stdarch_nvptx)]

mod bill;

use core::arch::nvptx;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it only ends the kernel.
    unsafe { nvptx::trap() }
}

/// # Safety
///
/// The grid has one axis.
#[unsafe(no_mangle)]
pub unsafe extern "ptx-kernel" fn bill(shop: *const bill::types::Shop) {
    // SAFETY: marshal passes a value, and each thread has an index of its own.
    unsafe {
        let index =
            nvptx::_block_idx_x() as usize * nvptx::_block_dim_x() as usize + nvptx::_thread_idx_x() as usize;
        bill::bill(&*shop, index);
    }
}
