//! The types that cross between Rust and a kernel's library. They must match prelude/launch.hpp.

use std::ffi::c_void;

pub type Dimensions = [u32; 3];

/// The size of `marshal_dynamic_shared`, which is the most that any card gives a block.
pub const DYNAMIC_SHARED_BYTES: u32 = 227 << 10;
pub const WARP: usize = 32;

/// Which threads a waiting thread waits for.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Default)]
#[allow(dead_code, reason = "kernels make them")]
pub enum Scope {
    /// Its whole block, or its tile of the block, which has `group` threads.
    #[default]
    Block,
    /// The lanes in the mask `group`.
    Warp,
    /// Whichever lanes reach the `__activemask` on source line `group`.
    Active,
    /// None: the thread has trapped, which ends the launch.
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
    /// The mask of the lanes that took part.
    pub members: u32,
    /// The mask of the lanes whose value was not zero; at a block's barrier, the number of such threads.
    pub votes: u32,
    /// The value of each lane of the warp.
    pub values: *const u64,
}

/// A C++ function that calls a kernel, given a pointer to each argument.
pub type Call = *const c_void;

#[repr(C)]
pub struct Launch {
    pub grid: Dimensions,
    pub block: Dimensions,
    pub arguments: *const *const u8,
    pub meet: unsafe extern "C" fn(&Meeting) -> Outcome,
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

/// The symbol of a library's [`EntryPoint`].
pub const ENTRY: &str = "marshal_entry";

#[repr(C)]
#[derive(Clone, Copy)]
pub struct EntryPoint {
    pub run: RunThreads,
    pub call: Call,
}
