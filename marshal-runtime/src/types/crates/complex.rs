//! `num_complex::Complex<T>`, aligned as `cuComplex` is.

use num_complex::Complex;

use crate::types::record::{builtin, record};

record!([T] Complex<T>, builtin!("Complex", T), 2 * T::MARSHAL_TYPE.align, { 0 re re: T, 1 im im: T });
