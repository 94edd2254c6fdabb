//! How finely a value is cut.

/// Where a value is cut depends on the value and this alone, never on the threads, so its image is
/// always the same.
#[derive(Clone, Copy)]
pub struct Grain {
    /// A run ends once it has this many bytes, and a target that has as many is detached.
    pub run_bytes: usize,
    /// The most elements a job starts with.
    pub job_elements: usize,
    /// After this many pointers a job leaves the rest to others.
    pub job_pointers: usize,
    /// Bounds the recursion of measuring and of packing.
    pub job_depth: usize,
    /// Detaches every target, so that each can have an allocation of its own.
    pub separate: bool,
}

impl Grain {
    pub const DEEPEST_JOB: usize = 128;
}

impl Default for Grain {
    fn default() -> Self {
        Self {
            run_bytes: 128 << 10,
            job_elements: 16 << 10,
            job_pointers: 16 << 10,
            job_depth: Self::DEEPEST_JOB,
            separate: false,
        }
    }
}
