//! `inner`: a raw pointer into another part of the same value.

use super::{BarePointer, HostCounts, Length};
use crate::error::BoxedResult;
use crate::image::pack::Referent;
use crate::image::route::At;
use crate::image::shape::Raw;
use crate::image::unpack::Reader;
use crate::image::{Counts, Element, Sink, Slot, Source, type_of};
use crate::layout::{HostPointer, Pointer, Reference, Type};
use crate::types::DevicePointer;

/// The scheme of a raw pointer that is translated, and never followed.
pub struct Inner;

macro_rules! inner {
    ($($pointer:ty: $host:ident),*) => {$(
        // SAFETY: it is a raw pointer to an `Element`, which is `Send + Sync`.
        unsafe impl<T: Element> BarePointer<Inner> for $pointer {
            const TYPE: &'static Type =
                &Type::pointer(Pointer::Reference(Reference::Inner(HostPointer::$host)), type_of::<T>);

            type Shape = Raw<()>;
            type Path = At<DevicePointer<T>>;
            type Address = DevicePointer<T>;

            unsafe fn pack<'v>(this: &'v Self, _: HostCounts<impl Length>, slot: &Slot, sink: &mut impl Sink<'v>) -> BoxedResult {
                if this.is_null() { Ok(()) } else { sink.refer(slot, Referent::Inner(this.addr())) }
            }

            /// The host's pointer stays, since a read never makes a host address.
            unsafe fn unpack<'v>(
                _: &'v mut Self,
                _: HostCounts<impl Length>,
                _: Counts,
                _: &Source,
                _: &mut Reader<'v, '_>,
            ) -> BoxedResult
            where
                Inner: 'v,
            {
                Ok(())
            }
        }
    )*};
}

inner!(*mut T: RawMut, *const T: RawConst);
