//! The types that cross between Rust and a kernel's library. prelude/launch.hpp has the same.

use std::ffi::c_void;

pub type Dimensions = [u32; 3];

/// The size of `marshal_dynamic_shared`, which is the most that any card gives a block.
pub const DYNAMIC_SHARED_BYTES: u32 = 227 << 10;
pub const WARP: usize = 32;

/// Whom a thread waits for.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Default)]
#[allow(dead_code, reason = "kernels make them")]
pub enum Scope {
    /// Its part of the block, of `group` threads.
    #[default]
    Block,
    /// The lanes in the mask `group`.
    Warp,
    /// Any lanes that come to the line `group`.
    Active,
    /// Nobody: it ends the launch.
    Trap,
}

#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Meeting {
    pub scope: Scope,
    pub group: u32,
    pub operation: u32,
    pub value: u64,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Outcome {
    /// The lanes that met.
    pub members: u32,
    /// The lanes whose value was not zero; at a block's barrier, how many threads' was not.
    pub votes: u32,
    /// The value of each lane of the warp.
    pub values: *const u64,
}

/// Calls a kernel with the arguments behind some pointers.
pub type Call = *const c_void;

#[repr(C)]
pub struct Launch {
    pub grid: Dimensions,
    pub block: Dimensions,
    pub arguments: *const *const u8,
    pub meet: extern "C" fn(&Meeting) -> Outcome,
    /// A module's kernel, and how to call it. A library of one kernel ignores them.
    pub call: Call,
    pub kernel: *const c_void,
}

/// The first and last index of the blocks to run, and of the threads in each.
#[repr(C)]
pub struct Threads {
    pub blocks: [Dimensions; 2],
    pub threads: [Dimensions; 2],
}

pub type RunThreads = unsafe extern "C" fn(&Launch, &Threads);

/// The variable that has a library's [`EntryPoint`].
pub const ENTRY: &str = "marshal_entry";

#[repr(C)]
#[derive(Clone, Copy)]
pub struct EntryPoint {
    pub run: RunThreads,
    pub call: Call,
}
