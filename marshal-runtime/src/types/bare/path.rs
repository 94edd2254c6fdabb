//! Field paths that stop short of a bare pointer's elements. As fields, they are device addresses.

use std::marker::PhantomData;

use crate::image::route::{Path, Route, Turn, turn};

macro_rules! path {
    ($(#[$doc:meta])* $name:ident => $value:ty) => {
        $(#[$doc])*
        pub struct $name<Address, Next>(Route, PhantomData<fn(Address, Next)>);

        impl<Address, Next> Path for $name<Address, Next> {
            type Value = $value;
            type Edited = $value;

            fn marshal_new(route: Route) -> Self {
                Self(route, PhantomData)
            }

            fn marshal_route(this: &Self) -> &Route {
                &this.0
            }
        }
    };
}

path!(
    /// A path to the table of a `T**`.
    RowsPath => [Address]
);
path!(
    /// A path to an array of bare pointers.
    ArrayPath => Address
);
path!(
    /// A path to a bare pointer that may be null.
    NullablePath => Address
);

impl<Address, Next: Path> RowsPath<Address, Next> {
    /// One row.
    pub fn at(&self, index: usize) -> Next {
        turn(self, Turn::Index(index))
    }
}

impl<Address, Next: Path> ArrayPath<Address, Next> {
    /// What one pointer leads to.
    pub fn at(&self, index: usize) -> Next {
        turn(self, Turn::Index(index))
    }
}

impl<Address, Next: Path> NullablePath<Address, Next> {
    /// The array, which must be there.
    pub fn some(&self) -> Next {
        turn(self, Turn::Some)
    }
}
