//! `#[device(with = ...)]`: a value that is stored as another type.

#![allow(unsafe_code)]

use std::any::type_name;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::panic::{self, AssertUnwindSafe};

use super::deep::DeviceDeep;
use crate::error::BoxedResult;
use crate::image::unpack::placeholder::moving;
use crate::image::unpack::{Placeholders, Reader, dismantle};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::Type;
use crate::types::encoding::Encoding;

/// How to store a `T` that cannot derive `DeviceDeep`, such as a type of another crate. Name the
/// implementing type in `#[device(with = ...)]` on a field, or on a type of your own.
///
/// ```
/// use std::net::Ipv4Addr;
///
/// use marshal_runtime::{Adapter, Device, DeviceDeep};
///
/// struct AsNumber;
///
/// impl Adapter<Ipv4Addr> for AsNumber {
///     type Stored<'a> = u32;
///
///     fn store(address: &Ipv4Addr) -> u32 {
///         address.to_bits()
///     }
///
///     fn restore(bits: u32) -> Result<Ipv4Addr, String> {
///         Ok(Ipv4Addr::from_bits(bits))
///     }
///
///     fn placeholder() -> Ipv4Addr {
///         Ipv4Addr::UNSPECIFIED
///     }
/// }
///
/// #[derive(DeviceDeep)]
/// struct Route {
///     #[device(with = AsNumber)]
///     hops: Vec<Ipv4Addr>,
/// }
///
/// let dev = Route { hops: vec![Ipv4Addr::LOCALHOST] }.to_device(&Device::auto()?)?;
/// assert_eq!(dev.field(|route| route.hops())?.read()?, [0x7f00_0001]);
/// assert!(Route::from_device(&dev)?.hops[0].is_loopback());
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
///
/// The functions are called on any of a transfer's threads. A panic in `placeholder` reaches the caller; one in
/// any other becomes an error.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an adapter for `{T}`",
    note = "write `impl marshal_runtime::Adapter<{T}> for {Self}`"
)]
pub trait Adapter<T> {
    /// The type on the device, which kernels and field paths see. It can borrow from the `T` to save a copy, through a
    /// `Cow` if it is to be read back too.
    type Stored<'a>: DeviceDeep + 'a;

    /// Converts `value` for the device. An upload may call this several times for one value, and fails if the lengths
    /// in the results differ. It must not wait for a lock that the value also holds as a field: the upload has that.
    fn store(value: &T) -> Self::Stored<'_>;

    /// Converts back. `stored` is whatever kernels have left. An `Err` becomes an error that names the field.
    fn restore(stored: Self::Stored<'static>) -> Result<T, String>;

    /// As `restore`, for `read_into`. Override it to keep what only the host's value has, such as keys or capacity.
    ///
    /// Where the device has an element that the host lacks, `existing` is a [`placeholder`](Self::placeholder).
    fn restore_into(stored: Self::Stored<'static>, existing: &mut T) -> Result<(), String> {
        Self::restore(stored).map(|restored| *existing = restored)
    }

    /// Any `T`, preferably a cheap one. It fills the field of a new value until `restore`'s result replaces it.
    fn placeholder() -> T;
}

fn guarded<A, R>(call: impl FnOnce() -> Result<R, String>) -> Result<R, String> {
    panic::catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let message =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(format!("its adapter, `{}`, panicked: {}", type_name::<A>(), message.unwrap_or("no message")))
    })
}

/// What `with` can name for a `T`: an [`Adapter`], or a type with `#[device(remote = ...)]`.
///
/// # Safety
///
/// As for [`Encoding`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an adapter for `{T}`",
    note = "write `impl marshal_runtime::Adapter<{T}> for {Self}`",
    note = "if it is for the elements of a field with generic parameters, say so with `each(with = ...)`"
)]
pub unsafe trait Adapts<T> {
    type StandIn: Element;
    type Stored: Element;
}

// SAFETY: `Adapted` is a transparent `T`.
#[diagnostic::do_not_recommend]
unsafe impl<A: Adapter<T>, T: Send> Adapts<T> for A {
    type StandIn = Adapted<A, T>;
    type Stored = A::Stored<'static>;
}

pub struct With<A>(PhantomData<A>);

// SAFETY: `Adapts` has the same contract.
unsafe impl<A: Adapts<T>, T> Encoding<T> for With<A> {
    type StandIn = A::StandIn;
    type Stored = A::Stored;
}

#[repr(transparent)]
pub struct Adapted<A, T>(T, PhantomData<fn() -> A>);

// SAFETY: only derived code makes one, from a field of a type that is `Sync`, if need be by its author's promise.
unsafe impl<A, T> Sync for Adapted<A, T> {}

// SAFETY: both constants are false, and `marshal_placeholder` writes the adapter's. If the stored type is flat, `convert`
// finishes at once and keeps no borrow.
unsafe impl<A: Adapter<T>, T: Send> Element for Adapted<A, T> {
    const MARSHAL_TYPE: &'static Type = &<A::Stored<'static>>::MARSHAL_TYPE.user_managed();

    type MarshalShape = <A::Stored<'static> as Element>::MarshalShape;
    type DevicePath = <A::Stored<'static> as Element>::DevicePath;
    type MarshalColumns = <A::Stored<'static> as Element>::MarshalColumns;

    #[inline]
    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        if !S::WRITES && Self::MARSHAL_TYPE.flat {
            return Ok(());
        }
        let stored = guarded::<A, _>(|| Ok(A::store(&this.0))).map_err(|reason| sink.refuse(slot, reason))?;
        sink.temporary(slot, stored)
    }

    #[inline]
    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        let ty = <A::Stored<'static>>::MARSHAL_TYPE;
        let placeholder = reader.create(source, ty, Placeholders::value::<A::Stored<'static>>)?;
        let is_existing = reader.has_existing_value();
        reader.convert(source, placeholder, move |stored, complete, _| {
            if !complete {
                dismantle(&mut [stored], &mut Placeholders::new());
                Ok(())
            } else if is_existing {
                guarded::<A, _>(|| A::restore_into(stored, &mut this.0))
            } else {
                guarded::<A, _>(|| A::restore(stored)).map(|restored| this.0 = restored)
            }
        })
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        moving::<T, _>(|| _ = place.write(Self(A::placeholder(), PhantomData)));
    }
}
