//! The constants and casts of a `len` expression, whose types the derive cannot see.

use std::ops::Deref;

use super::Length;
use crate::layout::{LARGEST_OPERAND, Term};

/// A constant, or with `None` the type of a cast. `term` exists here only for integers; for any other type
/// the call resolves through `Deref` to `NotAnInteger`.
pub struct Operand<'a, T: ?Sized>(pub Option<&'a T>);

pub struct NotAnInteger;

impl<T: Length> Operand<'_, T> {
    pub fn term(&self) -> Term {
        let limits = [7, 8, 15, 16, 31, 32].map(|bits| (1 << bits) - 1).into_iter().chain([LARGEST_OPERAND]);
        let limit = limits.filter(|&limit| T::try_from(limit as usize).is_ok()).fold(0, u64::max);
        match self.0.map(|constant| constant.elements()) {
            None => Term::Cast { limit },
            Some(Ok(value)) => Term::Constant { value: value as u64, limit },
            Some(Err(_)) => Term::Other,
        }
    }
}

impl<T: ?Sized> Deref for Operand<'_, T> {
    type Target = NotAnInteger;

    fn deref(&self) -> &NotAnInteger {
        &NotAnInteger
    }
}

impl NotAnInteger {
    pub fn term(&self) -> Term {
        Term::Other
    }
}
