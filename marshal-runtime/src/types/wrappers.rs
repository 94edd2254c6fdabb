//! `Wrapping` and `Saturating`, as their numbers, and `Reverse`, as a struct so that kernels order it as Rust does.

use std::cmp::Reverse;
use std::num::{Saturating, Wrapping};

use super::record::{builtin, record};
use super::stored_as::wrapper;

wrapper!([T: Element] Wrapping<T> as T, T::MARSHAL_TYPE, get: |it| &it.0, get_mut: |it| &mut it.0, new: Wrapping);
wrapper!([T: Element] Saturating<T> as T, T::MARSHAL_TYPE, get: |it| &it.0, get_mut: |it| &mut it.0, new: Saturating);
record!([T] Reverse<T>, builtin!("Reverse", T), 1, { 0 0 _0: T });
