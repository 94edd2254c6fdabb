//! A `len` expression as plain data, so that the card's walker can evaluate it.
//!
//! The card computes with unsigned numbers, and leaves the value to the host as soon as one is negative or too large
//! for its Rust type. Otherwise its result is the same as Rust's.

use bytemuck::{Pod, Zeroable};

use super::{Count, Kind, Member, Type};
use crate::error::Step;

/// The largest number in a formula. No array is longer, and the sum of two such numbers does not overflow.
pub const LARGEST_OPERAND: u64 = (1 << 48) - 1;
/// The depth of the card's operand stack.
const DEPTH: usize = 8;

/// One step of an expression in postfix order. A `limit` is the largest value of an integer type.
#[derive(Clone, Copy)]
pub enum Term {
    /// The path to an integer field, from the struct that holds the pointer.
    Field(&'static [Step]),
    Constant {
        value: u64,
        limit: u64,
    },
    Cast {
        limit: u64,
    },
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    /// Any other expression, which only the host can evaluate.
    Other,
}

impl Term {
    /// An untyped literal. It takes the type of the other operand, so it adds no limit of its own.
    pub fn literal(value: u64) -> Self {
        Self::Constant { value, limit: LARGEST_OPERAND }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(u32)]
enum Code {
    #[default]
    End,
    Field,
    Constant,
    Cast,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// A [`Term`] in the layout that walk.cuh reads.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Operation {
    code: u32,
    /// The size of a field.
    width: u32,
    /// A constant, or the offset of a field.
    operand: u64,
    /// The largest result that fits the Rust type.
    limit: u64,
}

/// The operations for `terms`, whose fields are among `members`. `None` if only the host can evaluate them.
pub fn compile(terms: &[Term], members: &[Member]) -> Option<Vec<Operation>> {
    let (mut operations, mut limits) = (Vec::new(), Vec::new());
    for term in terms {
        let mut binary = |code| Some((code, 0, 0, u64::min(limits.pop()?, limits.pop()?)));
        let (code, width, operand, limit) = match *term {
            Term::Field(steps) => {
                let (offset, ty) = find(steps, members)?;
                (Code::Field, ty.size as u32, offset as u64, limit_of(ty)?)
            }
            Term::Constant { value, limit } => (Code::Constant, 0, value, limit),
            Term::Cast { limit } => limits.pop().map(|_| (Code::Cast, 0, 0, limit))?,
            Term::Add => binary(Code::Add)?,
            Term::Subtract => binary(Code::Subtract)?,
            Term::Multiply => binary(Code::Multiply)?,
            Term::Divide => binary(Code::Divide)?,
            Term::Remainder => binary(Code::Remainder)?,
            Term::Other => return None,
        };
        (limits.len() < DEPTH).then(|| limits.push(limit))?;
        operations.push(Operation { code: code as u32, width, operand, limit });
    }
    operations.push(Operation { code: Code::End as u32, ..Operation::default() });
    (limits.len() == 1).then_some(operations)
}

/// An integer field that is all of a `len` expression, but for casts.
pub struct LoneField {
    pub offset: usize,
    pub width: usize,
    /// The largest length that it can stand for.
    pub limit: usize,
}

impl Count {
    /// `None` if the expression is more than one of `members`.
    pub fn lone_field(&self, members: &[Member]) -> Option<LoneField> {
        let mut terms = Vec::new();
        (self.terms)(&mut terms);
        let (Term::Field(steps), casts) = terms.split_first()? else { return None };
        let (offset, ty) = find(steps, members)?;
        let limit = casts.iter().try_fold(limit_of(ty)?, |least, term| match term {
            Term::Cast { limit } => Some(least.min(*limit)),
            _ => None,
        })?;
        Some(LoneField { offset, width: ty.size, limit: limit as usize })
    }
}

/// The offset and type of the field that `steps` lead to. `None` for an adapted field, since the expression sees the
/// host's value and not the stored one.
fn find(steps: &[Step], mut members: &[Member]) -> Option<(usize, &'static Type)> {
    let (mut offset, mut ty) = (0, Type::EMPTY);
    for step in steps {
        (offset, ty) = match (*step, ty.kind) {
            (Step::Index(index), Kind::Array(element, len)) if index < len => {
                (offset + index * element.size, element)
            }
            (Step::Name(name), _) => {
                let member = members.iter().find(|member| member.name == name && !member.is_opaque)?;
                (offset + member.offset, member.ty)
            }
            _ => return None,
        };
        members = (!ty.is_user_managed).then(|| ty.members())?;
    }
    Some((offset, ty))
}

fn limit_of(ty: &Type) -> Option<u64> {
    let is_integer = matches!(ty.kind, Kind::Scalar { rust, .. } if rust.starts_with(['i', 'u']));
    (is_integer && ty.size <= 8)
        .then(|| (u64::MAX >> (64 - 8 * ty.size + usize::from(ty.is_signed()))).min(LARGEST_OPERAND))
}
