//! The card's kernels, and the structs that walk.cuh has too.

use bytemuck::{Pod, Zeroable};

use crate::backend::Builtin;

#[derive(Clone, Copy)]
pub enum Kernel {
    Begin,
    Claim,
    List,
    Join,
    Tally,
    Weigh,
    PlaceBlocks,
    Place,
    Cut,
    Copy,
    Relink,
    Checksum,
    Pair,
    CopyRanges,
    MeasureRows,
    GatherRows,
    CopyFromHost,
    CopyToHost,
}

pub static CODE: Builtin = Builtin {
    kernels: &[
        "begin",
        "claim",
        "list",
        "join",
        "tally",
        "weigh",
        "place_blocks",
        "place",
        "cut",
        "copy",
        "relink",
        "checksum",
        "pair",
        "copy_ranges",
        "measure_rows",
        "gather_rows",
        "copy_from_host",
        "copy_to_host",
    ],
    ptx: concat!(include_str!("walk.ptx"), "\0"),
    source: include_str!("walk.cu"),
    headers: &[
        ("ragged.cuh", include_str!("ragged.cuh")),
        ("repack.cuh", include_str!("repack.cuh")),
        ("scan.cuh", include_str!("scan.cuh")),
        ("slots.cuh", include_str!("slots.cuh")),
        ("trace.cuh", include_str!("trace.cuh")),
        ("walk.cuh", include_str!("walk.cuh")),
        ("write.cuh", include_str!("write.cuh")),
        ("zero_copy.cuh", include_str!("zero_copy.cuh")),
    ],
};

/// What one target takes in all the arrays of `Targets`.
pub const TARGET_BYTES: usize = 9 * 8 + 10 * 4;
pub const CHUNK_BYTES: usize = 1024;
pub const CLAIM_BYTES: usize = 3 * 8;
pub const MOST_SUMS: usize = 5;
pub const TABLE_FULL: usize = 2;
pub const WARP_THREADS: usize = 32;

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Status {
    pub failures: usize,
    pub sums: [usize; MOST_SUMS],
}

/// Every kernel's one parameter. Pointers are device addresses here.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Parameters {
    pub nodes: usize,
    pub operations: usize,
    pub segments: usize,
    pub segment_count: usize,
    pub root: usize,
    pub root_len: usize,
    pub image_bytes: usize,
    pub empty_elements: usize,
    pub purpose: usize,
    pub checks_values: usize,
    pub is_from_portable: usize,
    pub is_to_portable: usize,
    pub residents: usize,
    pub resident_count: usize,

    pub targets: usize,
    pub capacity: usize,
    pub twin: usize,
    pub twin_capacity: usize,
    pub claims: usize,
    pub claim_count: usize,
    pub report_table: usize,
    pub status: usize,
    pub block_sums: usize,

    pub first_target: usize,
    pub end_target: usize,
    pub first_slot: usize,
    pub end_slot: usize,
    pub is_first_pass: usize,

    pub copy: usize,
    pub copy_address: usize,
    pub run_bytes: usize,
    pub heaps_at: usize,
    pub scratch_at: usize,
    pub run_count: usize,
    pub chunk_count: usize,
    pub log_chunk_threads: usize,
    pub output: usize,
    pub rows: RowParameters,
}

#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct RowParameters {
    pub pitch: usize,
    pub element_size: usize,
    pub element_align: usize,
    pub has_capacity: usize,
    pub elements: usize,
    pub offset_width: usize,
    pub offsets: usize,
}
