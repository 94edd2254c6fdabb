//! Arrays for other libraries, and from them.

mod exports;
mod ragged;
mod tensors;
