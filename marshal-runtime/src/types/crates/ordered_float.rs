//! `OrderedFloat` and `NotNan`, as their floats.

use ordered_float::{NotNan, OrderedFloat};

use crate::types::stored_as::{copied, wrapper};

wrapper!(
    [T: Element] OrderedFloat<T> as T, T::MARSHAL_TYPE,
    get: |it| &it.0, get_mut: |it| &mut it.0, new: OrderedFloat
);

macro_rules! not_nan {
    ($($float:ident)*) => {$(
        copied!(
            NotNan<$float> as $float,
            *$float::MARSHAL_TYPE,
            plain: false,
            zero: true,
            to: |number: &Self| number.into_inner(),
            from: |number| NotNan::new(number).map_err(|_| "it is NaN, which is not a valid `NotNan`".to_owned())
        );
    )*};
}

not_nan!(f32 f64);
