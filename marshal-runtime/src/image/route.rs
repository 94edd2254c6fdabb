//! Field paths such as `s.atoms().at(3)`: a list of steps, wrapped in a type that says where they lead.

use std::any::TypeId;
use std::marker::PhantomData;
use std::ops::{Bound, Deref};

use super::Element;

/// One step of a field path. Going through a `Box` or an array's pointer takes none.
#[derive(Clone, Copy, PartialEq)]
pub enum Turn {
    Member(usize),
    Variant(usize),
    Some,
    Index(usize),
    Range(Bound<usize>, Bound<usize>),
    /// The same index of the array in every record of a table.
    Column(usize),
    /// Stays at a slot map's slot, which must have this version.
    Version(u32),
}

#[derive(Clone)]
pub struct Route {
    /// The type that the path starts from. It is checked, since a closure can keep a path and return it to
    /// another handle.
    root: TypeId,
    turns: Vec<Turn>,
}

impl Route {
    /// The path to a `T` itself.
    pub(crate) fn start<T: Element>() -> T::DevicePath {
        Path::marshal_new(Self { root: typeid::of::<T>(), turns: Vec::new() })
    }

    /// The steps, if the path starts from a `T`.
    pub(crate) fn turns_from<T>(&self) -> Option<&[Turn]> {
        (self.root == typeid::of::<T>()).then_some(&self.turns)
    }
}

/// The way to a field, as the closure given to [`OnDevice::field`](crate::OnDevice::field) returns it.
///
/// Name it to write a function that takes such a closure. It cannot be implemented.
#[diagnostic::on_unimplemented(
    message = "this closure does not end at a field",
    note = "return a path such as `s.residues().at(3).atoms()`; after a variant, name one of its fields"
)]
pub trait Path: Sized {
    /// The field's type: `[T]` for every kind of array and `str` for every kind of string.
    type Value: ?Sized;

    /// What an edit sees there: as `Value`, but maps and sets are not arrays.
    type Edited: ?Sized;

    // Nothing here takes `self`: every method name is left for the user's fields.

    #[doc(hidden)]
    fn marshal_new(route: Route) -> Self;

    #[doc(hidden)]
    fn marshal_route(this: &Self) -> &Route;
}

/// `path`, extended by one step.
pub fn turn<Next: Path>(path: &impl Path, turn: Turn) -> Next {
    turns(path, &[turn])
}

pub fn turns<Next: Path>(path: &impl Path, more: &[Turn]) -> Next {
    let Route { root, turns } = Path::marshal_route(path);
    Next::marshal_new(Route { root: *root, turns: [turns, more].concat() })
}

/// A path to a `V`.
pub struct At<V: ?Sized>(Route, PhantomData<fn(&V)>);

/// A path to records of type `T` that are stored as columns.
pub struct Table<T>(Route, PhantomData<fn(&T)>);

/// A [`Table`] whose records are arrays, so that an index chooses a column.
pub struct ArrayTable<T>(Route, PhantomData<fn(&T)>);

macro_rules! path {
    ([$($generics:tt)*] $path:ty => $value:ty) => {
        impl<$($generics)*> Path for $path {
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

path!([V: ?Sized] At<V> => V);
path!([T] Table<T> => [T]);
path!([T] ArrayTable<T> => [T]);

/// A path to a map or set. `P` is the path to its entries, and `Edited` says what their keys and values are.
pub struct Keyed<P, Edited>(P, PhantomData<fn(&Edited)>);

/// What a [`FieldEdit`](crate::FieldEdit) of any map from `K` to `V` is an edit of. `KEEPS_ORDER` is true for an
/// `IndexMap`.
pub struct MapOf<K, V, const KEEPS_ORDER: bool = false>(PhantomData<fn(K, V)>);

/// What a [`FieldEdit`](crate::FieldEdit) of any set of `K` is an edit of. `KEEPS_ORDER` is true for an `IndexSet`.
pub struct SetOf<K, const KEEPS_ORDER: bool = false>(PhantomData<fn(K)>);

impl<P: Path, Edited> Path for Keyed<P, Edited> {
    type Value = P::Value;
    type Edited = Edited;

    fn marshal_new(route: Route) -> Self {
        Self(P::marshal_new(route), PhantomData)
    }

    fn marshal_route(this: &Self) -> &Route {
        P::marshal_route(&this.0)
    }
}

impl<P, Edited> Deref for Keyed<P, Edited> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0
    }
}

/// A path to a struct that goes on to its first member, whose path is `P`.
#[cfg(feature = "indexmap")]
pub struct FirstMember<P>(P);

#[cfg(feature = "indexmap")]
impl<P: Path> Path for FirstMember<P> {
    type Value = P::Value;
    type Edited = P::Edited;

    fn marshal_new(mut route: Route) -> Self {
        route.turns.push(Turn::Member(0));
        Self(P::marshal_new(route))
    }

    fn marshal_route(this: &Self) -> &Route {
        P::marshal_route(&this.0)
    }
}

#[cfg(feature = "indexmap")]
impl<P> Deref for FirstMember<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0
    }
}

/// A path to one struct or to a table of them, so that one set of accessors serves both.
pub trait Records: Path {
    /// One of a field's two paths: to one value, or to its column.
    type Field<One: Path, Column: Path>: Path;
}

impl<T> Records for At<T> {
    type Field<One: Path, Column: Path> = One;
}

impl<T> Records for Table<T> {
    type Field<One: Path, Column: Path> = Column;
}

/// Declares the type that holds the accessors of a derived `T`, around an [`At`] or a [`Table`].
/// The inner path's methods come through `Deref`, so a field of the same name wins.
#[doc(hidden)]
#[macro_export]
macro_rules! __accessors {
    ($name:ident) => {
        #[doc(hidden)]
        pub struct $name<P, T>(P, ::core::marker::PhantomData<fn(&T)>);

        impl<P: $crate::__private::Path, T> $crate::__private::Path for $name<P, T> {
            type Value = P::Value;
            type Edited = P::Edited;

            fn marshal_new(__route: $crate::__private::Route) -> Self {
                Self(P::marshal_new(__route), ::core::marker::PhantomData)
            }

            fn marshal_route(__this: &Self) -> &$crate::__private::Route {
                P::marshal_route(&__this.0)
            }
        }

        impl<P, T> ::core::ops::Deref for $name<P, T> {
            type Target = P;

            fn deref(&self) -> &P {
                &self.0
            }
        }
    };
}
