//! Has the README and the manual as its docs, so that every Rust snippet in them is a test.

#![cfg(doctest)]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {$(
        #[doc = include_str!($path)]
        struct $name;
    )*};
}

pages! {
    Readme: "../README.md",
    Architecture: "architecture.md",
    CStructs: "c-structs.md",
    Crates: "crates.md",
    Format: "format.md",
    HostDevice: "host-device.md",
    Kernels: "kernels.md",
    Layout: "layout.md",
    Living: "living.md",
    Moving: "moving.md",
    Performance: "performance.md",
    PinnedHeap: "pinned-heap.md",
    RustKernels: "rust-kernels.md",
    Safety: "safety.md",
    Setup: "setup.md",
    Streams: "streams.md",
    Tensors: "tensors.md",
    Types: "types.md",
    Values: "values.md",
}
