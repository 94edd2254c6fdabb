//! What the derive's constants find out about a field: whether its type is supported, and how many containers lie
//! between it and the type that its `with` or `pod` is for.
//!
//! The outermost type that fits wins. Traits cannot express that, so a constant asks at each depth in turn, which
//! works only for types without generic parameters.

use std::marker::PhantomData;

use super::encoding::{Each, Encoding};

/// `Probe::<E, T>::FITS` is the inherent constant if `E` encodes `T`, and else that of [`Otherwise`].
pub struct Probe<E, T>(PhantomData<(E, T)>);

impl<E: Encoding<T>, T> Probe<E, T> {
    pub const FITS: bool = E::FITS;
}

pub trait Otherwise {
    const FITS: bool = false;
}

impl<E, T> Otherwise for Probe<E, T> {}

pub struct Depth<const CONTAINERS: usize>;

pub trait Nest {
    /// The encoding that applies `E` at this depth.
    type Around<E>;
}

impl Nest for Depth<0> {
    type Around<E> = E;
}

macro_rules! depths {
    ($($depth:literal)*) => {$(
        impl Nest for Depth<$depth> {
            type Around<E> = Each<Nested<E, { $depth - 1 }>>;
        }
    )*};
}

depths!(1 2 3 4 5 6);

pub type Nested<E, const DEPTH: usize> = <Depth<DEPTH> as Nest>::Around<E>;

/// The least depth at which `$encoding` fits a `$ty`, as an `Option`.
#[doc(hidden)]
#[macro_export]
macro_rules! __depth {
    ($encoding:ty, $ty:ty) => {
        $crate::__depth!($encoding, $ty, 0 1 2 3 4 5 6)
    };
    ($encoding:ty, $ty:ty, $($depth:literal)*) => {{
        #[allow(unused_imports)]
        use $crate::__private::probe::Otherwise as _;
        $(if $crate::__private::probe::Probe::<$crate::__private::probe::Nested<$encoding, $depth>, $ty>::FITS {
            ::core::option::Option::Some($depth)
        } else)* {
            ::core::option::Option::None
        }
    }};
}

/// `T`, by way of a constant that has checked it.
pub type Checked<T, const IS_SUPPORTED: bool> = <T as Gate<IS_SUPPORTED>>::Itself;

pub trait Gate<const IS_SUPPORTED: bool> {
    type Itself: ?Sized;
}

impl<T: ?Sized> Gate<true> for T {
    type Itself = T;
}
