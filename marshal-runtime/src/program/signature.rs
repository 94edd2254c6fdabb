//! A kernel's parameters, as a tuple of Rust types.

use super::argument::Argument;
use super::launch::Launch;
use crate::error::Result;
use crate::header::{Parameter, Passing};
use crate::image::Element;

mod sealed {
    pub trait Tuple {}
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel's parameter",
    note = "use `*const T`, `*mut T` or `T`, where `T: DeviceDeep`"
)]
pub trait ParameterType {
    const PARAMETER: Parameter;
}

#[diagnostic::do_not_recommend]
impl<T: Element> ParameterType for T {
    const PARAMETER: Parameter = Parameter { ty: T::MARSHAL_TYPE, passing: Passing::Value };
}

impl<T: Element> ParameterType for *const T {
    const PARAMETER: Parameter = Parameter { ty: T::MARSHAL_TYPE, passing: Passing::Const };
}

impl<T: Element> ParameterType for *mut T {
    const PARAMETER: Parameter = Parameter { ty: T::MARSHAL_TYPE, passing: Passing::Mut };
}

/// A tuple of up to 16 kernel parameters, each `*const T`, `*mut T` or `T`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kernel's signature",
    note = "write a tuple, such as `(*mut T, f32)`; one parameter needs its comma: `(*mut T,)`"
)]
pub trait Signature: sealed::Tuple {
    #[doc(hidden)]
    fn marshal_parameters() -> Vec<Parameter>;
}

/// A tuple with one argument for each parameter of `S`; [`Kernel`](crate::Kernel) lists what fits.
#[diagnostic::on_unimplemented(
    message = "these arguments do not fit the signature `{S}`",
    note = "pass a tuple with one argument per parameter; one argument needs its comma: `(&mut dev,)`"
)]
pub trait Arguments<S>: sealed::Tuple {
    #[doc(hidden)]
    fn marshal_bytes<'a>(this: Self, launch: &mut Launch<'a>) -> Result<Vec<Vec<u8>>>
    where
        Self: 'a;
}

macro_rules! tuples {
    ($($P:ident $A:ident $argument:ident),*) => {
        impl<$($P),*> sealed::Tuple for ($($P,)*) {}

        impl<$($P: ParameterType),*> Signature for ($($P,)*) {
            fn marshal_parameters() -> Vec<Parameter> {
                vec![$($P::PARAMETER),*]
            }
        }

        impl<$($P, $A: Argument<$P>),*> Arguments<($($P,)*)> for ($($A,)*) {
            fn marshal_bytes<'a>(this: Self, _launch: &mut Launch<'a>) -> Result<Vec<Vec<u8>>> where Self: 'a {
                let ($($argument,)*) = this;
                Ok(vec![$($argument.into_bytes(_launch)?),*])
            }
        }

        tuples!(@shorter $($P $A $argument),*);
    };
    (@shorter) => {};
    (@shorter $P:ident $A:ident $argument:ident $(, $($rest:tt)*)?) => {
        tuples!($($($rest)*)?);
    };
}

tuples!(
    P1 A1 a1, P2 A2 a2, P3 A3 a3, P4 A4 a4, P5 A5 a5, P6 A6 a6, P7 A7 a7, P8 A8 a8, P9 A9 a9,
    P10 A10 a10, P11 A11 a11, P12 A12 a12, P13 A13 a13, P14 A14 a14, P15 A15 a15, P16 A16 a16
);
