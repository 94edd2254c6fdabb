//! `#[device(with = ...)]`: a field that is stored as another type.

use std::any::type_name;
use std::panic::{self, AssertUnwindSafe};

use super::deep::DeviceDeep;
use crate::error::BoxedResult;
use crate::image::unpack::{Placeholders, Reader, dismantle};
use crate::image::{Element, Sink, Slot, Source};

/// How to store a `T` that cannot derive `DeviceDeep`, such as a type of another crate. Name the
/// implementing type in `#[device(with = ...)]` on a field.
///
/// ```
/// use std::time::Duration;
///
/// use marshal_runtime::{Adapter, Device, DeviceDeep};
///
/// struct Seconds;
///
/// impl Adapter<Duration> for Seconds {
///     type Stored<'a> = f64;
///
///     fn store(duration: &Duration) -> f64 {
///         duration.as_secs_f64()
///     }
///
///     fn restore(seconds: f64) -> Result<Duration, String> {
///         Duration::try_from_secs_f64(seconds).map_err(|error| error.to_string())
///     }
///
///     fn placeholder() -> Duration {
///         Duration::ZERO
///     }
/// }
///
/// #[derive(DeviceDeep)]
/// struct Clock {
///     #[device(with = Seconds)]
///     step: Duration,
/// }
///
/// let dev = Clock { step: Duration::from_millis(250) }.to_device(&Device::auto()?)?;
/// assert_eq!(dev.field(|clock| clock.step())?.read()?, 0.25);
/// assert_eq!(Clock::from_device(&dev)?.step.as_millis(), 250);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
///
/// The functions are called on any of a transfer's threads. A panic in `store` or `restore` becomes an
/// error; one in `placeholder` reaches the caller.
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

#[inline]
pub fn pack<'v, A: Adapter<T>, T, S: Sink<'v>>(value: &'v T, slot: &Slot, sink: &mut S) -> BoxedResult {
    if !S::WRITES && <A::Stored<'v> as Element>::MARSHAL_TYPE.flat {
        return Ok(());
    }
    let stored = guarded::<A, _>(|| Ok(A::store(value))).map_err(|reason| sink.refuse(slot, reason))?;
    sink.temporary(slot, stored)
}

#[inline]
pub fn unpack<'v, A: Adapter<T>, T: Send>(
    value: &'v mut T,
    source: &Source,
    reader: &mut Reader<'v, '_>,
) -> BoxedResult {
    let ty = <A::Stored<'static> as Element>::MARSHAL_TYPE;
    let placeholder = reader.create(source, ty, Placeholders::value::<A::Stored<'static>>)?;
    let restore: fn(_) -> _ = |stored| guarded::<A, _>(|| A::restore(stored));
    reader.convert(source, placeholder, move |stored, complete, _| {
        if complete {
            *value = restore(stored)?;
        } else {
            dismantle(&mut [stored], &mut Placeholders::new());
        }
        Ok(())
    })
}
