//! Other crates' types, each behind the feature of that crate's name.

#[cfg(feature = "arrayvec")]
mod arrayvec;
#[cfg(feature = "bytes")]
mod bytes;
#[cfg(feature = "num-complex")]
mod complex;
#[cfg(any(feature = "glam", feature = "glam-033", feature = "glam-032"))]
mod glam;
#[cfg(feature = "half")]
mod half;
#[cfg(feature = "hashbrown")]
mod hashbrown;
#[cfg(feature = "indexmap")]
mod indexmap;
#[cfg(feature = "nalgebra")]
mod nalgebra;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "ordered-float")]
mod ordered_float;
#[cfg(any(feature = "nalgebra", feature = "ndarray"))]
mod shaped;
#[cfg(feature = "slotmap")]
mod slotmap;
#[cfg(feature = "smallvec")]
mod smallvec;
#[cfg(feature = "uuid")]
mod uuid;
