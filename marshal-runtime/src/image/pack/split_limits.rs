//! The limits at which a value is split into blocks, runs and tasks.

/// Only the value and these limits decide where it is split, never the number of threads, so its image is
/// always the same.
#[derive(Clone, Copy)]
pub struct SplitLimits {
    /// A run ends once it has this many bytes, and a target of this size becomes a block.
    pub run_bytes: usize,
    /// The most elements a task starts with.
    pub task_elements: usize,
    /// After this many pointers a task leaves the rest to others.
    pub task_pointers: usize,
    /// Targets deeper than this become blocks with tasks of their own, so that measuring and packing need
    /// little stack.
    pub task_depth: usize,
    /// Makes every target a block, so that each can have an allocation of its own.
    pub separate: bool,
}

impl SplitLimits {
    pub const DEEPEST_TASK: usize = 128;
}

impl Default for SplitLimits {
    fn default() -> Self {
        Self {
            run_bytes: 128 << 10,
            task_elements: 16 << 10,
            task_pointers: 16 << 10,
            task_depth: Self::DEEPEST_TASK,
            separate: false,
        }
    }
}
