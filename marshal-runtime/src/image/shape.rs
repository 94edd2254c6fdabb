//! What may be done with a type, decided from the pointers it holds anywhere inside.
//!
//! A bound or a constant that asked each field in turn would be a cycle for a recursive type. Auto
//! traits may be cyclic, so every type names a shape made of its fields' shapes, and three auto
//! traits of that shape carry the answers:
//!
//! | the shape is | the type holds no |
//! |---|---|
//! | `Send` | pointer |
//! | `Unpin` | reference or raw pointer |
//! | `Sync` | reference |

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::{PhantomData, PhantomPinned};
use std::sync::MutexGuard;

use super::Element;

/// The shape of a `Vec` or `Box`. The guard is there because it is `Sync` but not `Send`.
pub struct Owned<Target>(PhantomData<(Target, MutexGuard<'static, ()>)>);

/// The shape of an `Arc`. Read-back tells targets apart by a type id that cannot see lifetimes, so
/// it must be `'static` to be read.
pub struct Shared<V: ?Sized, Target>(PhantomData<fn(&V)>, Owned<Target>);

// SAFETY: a shape exists only as a type; there is never a value to share.
unsafe impl<V: ?Sized + 'static, Target: Sync> Sync for Shared<V, Target> {}

/// The shape of a raw pointer.
pub type Raw<Target> = (Owned<Target>, PhantomPinned);

/// The shape of a reference.
pub type Borrowed = Raw<Cell<()>>;

/// A type without pointers, which can be a kernel's argument as it is, or a [`Global`](crate::Global).
#[diagnostic::on_unimplemented(
    message = "`{Self}` holds pointers, so it cannot be used as a plain value here",
    note = "to give it to a kernel by value, upload it and pass `dev.by_value()` or `dev.by_value_mut()`",
    note = "an attribute's expression, such as `len`, can name only `Copy` fields without pointers"
)]
pub trait PointerFree: Element + Sized {}

#[diagnostic::do_not_recommend]
impl<T: Element<MarshalShape: Send>> PointerFree for T {}
