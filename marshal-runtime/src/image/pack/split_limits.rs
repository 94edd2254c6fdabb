//! How finely a value is cut.

/// Where a value is cut depends on the value and this alone, never on the threads, so its image is
/// always the same.
#[derive(Clone, Copy)]
pub struct SplitLimits {
    /// A run ends once it has this many bytes, and a target that has as many is detached.
    pub run_bytes: usize,
    /// The most elements a task starts with.
    pub task_elements: usize,
    /// After this many pointers a task leaves the rest to others.
    pub task_pointers: usize,
    /// Bounds the recursion of measuring and of packing.
    pub task_depth: usize,
    /// Detaches every target, so that each can have an allocation of its own.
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
