//! A value on a device.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use cudarc::driver::CudaStream;

use super::bounds::{ReadInto, Root};
use super::cuda::{CudaMut, CudaRef};
use super::deep::DeviceDeep;
use super::field::{Field, FieldMut, PathsMut};
use super::guard::Guard;
use super::place::Place;
use super::read::HostValue;
use super::report::Report;
use super::root_copy::Exposure;
use super::store::{Store, plan};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::route::{Path, Route, Turn};
use crate::stack;
use crate::types::DevicePointer;

/// A `T` in device memory, made by [`to_device`](DeviceDeep::to_device).
///
/// An upload takes one allocation. Dropping the handle does not wait: the memory is freed after the work that uses it.
///
/// ```
/// # use marshal_runtime::{Device, DeviceDeep};
/// let mut rows = vec![vec![1.0f32], vec![2.0, 3.0]];
/// let mut dev = rows.to_device(&Device::auto()?)?;
/// for _frame in 0..3 {
///     rows[0][0] += 1.0;
///     dev.update(&rows)?; // in the same allocation
///     dev.read_into(&mut rows)?; // into the same vectors
/// }
/// assert_eq!(rows[0], [4.0]);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
#[repr(transparent)]
pub struct OnDevice<T> {
    pub(crate) store: Store,
    value: PhantomData<fn() -> T>,
}

/// The steps of `route`, which must start from a `T`.
pub fn turns_of<T>(route: &Route) -> Result<&[Turn]> {
    route.turns_from::<T>().ok_or_else(|| {
        Error::argument(format!(
            "the path does not start from a `{}`; build it from the closure's argument",
            std::any::type_name::<T>()
        ))
    })
}

impl<T> OnDevice<T> {
    pub(crate) fn new(store: Store) -> Self {
        Self { store, value: PhantomData }
    }

    pub(crate) fn root(&self) -> Result<Place<'_>> {
        Place::root(&self.store)
    }

    fn find(&self, route: &Route) -> Result<Place<'_>> {
        self.root()?.follow(turns_of::<T>(route)?)
    }

    /// The root's address, to put in other values. Only an `update` or `reserve` that needs more
    /// [`capacity`](Self::capacity), and `compact`, change it. A [`Resident`](crate::Resident) also keeps the value alive.
    pub fn address(&self) -> Result<DevicePointer<T>> {
        Ok(DevicePointer::new(self.root()?.address()? as u64))
    }

    /// The device that it is on.
    pub fn device(&self) -> &Device {
        &self.store.device
    }

    /// The largest [`device_size`](DeviceDeep::device_size) that [`update`](Self::update) can take in place.
    pub fn capacity(&self) -> usize {
        self.store.memory.capacity()
    }
}

/// For the tests and the fuzzer.
#[cfg(feature = "__test-hooks")]
#[doc(hidden)]
impl<T> OnDevice<T> {
    /// The root's address and the image's bytes.
    pub fn image(&self) -> Result<(usize, Vec<u8>)> {
        let bounds = &self.store.map()?.bounds;
        Ok((bounds.base, self.device().ring.fetch_bytes(&self.store.memory, bounds.size)?))
    }

    /// The start, rows and heap of each run that a read would fetch.
    pub fn runs(&self) -> Result<Vec<(usize, usize, std::ops::Range<usize>)>> {
        Ok(self.store.map()?.runs.iter().map(|run| (run.start, run.rows, run.heap.clone())).collect())
    }

    /// The device memory that it holds, without its residents'.
    pub fn held_bytes(&self) -> usize {
        self.store.memory.held_bytes()
    }

    /// Gives this handle's device the settings of [`Device::with_card_walker`].
    pub fn set_card_walker(&mut self, grid: Option<(usize, usize)>) {
        self.store.device = self.device().with_card_walker(grid);
    }

    /// Overwrites bytes of the image, as a kernel might.
    pub fn damage(&mut self, at: usize, bytes: &[u8]) -> Result<()> {
        self.store.root_copy.forget(Exposure::Kernels);
        self.store.memory.write(&[crate::layout::Span::line(at..at + bytes.len(), 0)], bytes)
    }
}

impl<T: DeviceDeep> OnDevice<T> {
    /// Decodes a pointer-free value from its device `bytes`, validating them as any read does.
    pub(crate) fn read_bytes(bytes: &[u8]) -> Result<T> {
        Self::new(Store::of_bytes(T::MARSHAL_TYPE, bytes)?).root()?.read()
    }

    /// Uploads `value`, a `T` or the slice of one, in place of what is there.
    ///
    /// If it fits, the allocation and the root's address stay; otherwise it gets a new allocation with a quarter
    /// to spare. Arenas are emptied.
    /// A value with a [`Scratch`](crate::Scratch) waits for earlier work, to see where the scratch array is now. A
    /// failure before the first copy leaves the old value. After a later one, the handle returns
    /// [`Error::Incomplete`](crate::Error::Incomplete) until an `update` succeeds.
    pub fn update<V: Root<Stored = T> + ?Sized>(&mut self, value: &V) -> Result<()> {
        let store = &mut self.store;
        stack::for_upload(store.root, || {
            store.update(&plan(value, store.device.split_limits, &store.device.ring.workers)?)
        })
    }

    /// Makes room for the value to grow by `additional` bytes in later [`update`](Self::update)s.
    ///
    /// If that takes a new allocation, the value moves there as [`try_clone`](Self::try_clone) copies it.
    /// On failure it stays where it is.
    pub fn reserve(&mut self, additional: usize) -> Result<()> {
        self.store.reserve(additional)
    }

    /// Copies the value on the same device, including kernels' changes, scratch arrays and spare capacity.
    ///
    /// Pointers that lead to the same bytes do so in the clone too. Records beyond a length that a kernel has
    /// shortened are not part of the value, and their pointers still lead into the original.
    ///
    /// ```
    /// # use marshal_runtime::{Device, DeviceDeep};
    /// let mut dev = vec![vec![1u32], vec![2, 3]].to_device(&Device::auto()?)?;
    /// let before = dev.try_clone()?;
    /// dev.edit(|e| e.field(|rows| rows).clear())?;
    /// assert_eq!(Vec::from_device(&before)?, [vec![1], vec![2, 3]]);
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn try_clone(&self) -> Result<Self> {
        self.copy_to(self.device())
    }

    /// As [`try_clone`](Self::try_clone), to another GPU, stream or placement, or to the host device.
    ///
    /// Between two GPUs the bytes go directly if the hardware allows. A [`DevicePointer`](crate::DevicePointer) that is
    /// not null is an error, unless both devices share an address space.
    pub fn copy_to(&self, device: &Device) -> Result<Self> {
        self.store.copy_to(device).map(Self::new)
    }

    /// Moves what is reachable to a new allocation with no room to spare, in the order that reads fastest.
    ///
    /// The root's address changes. `Arc`s still share their target; any other pointers that a kernel has aimed at the
    /// same bytes get a copy each, as in a read. On failure the value stays where it is.
    pub fn compact(&mut self) -> Result<()> {
        self.store.compact()
    }

    /// Overwrites `value` with what the device holds, reusing the memory that it owns.
    ///
    /// Skipped and `upload_only` fields are left alone. After an error `value` is valid, but partly updated.
    pub fn read_into(&self, value: &mut T) -> Result<()>
    where
        T: ReadInto,
    {
        self.root()?.read_into(std::slice::from_mut(value), HostValue::Existing)
    }

    /// One part of the value, such as `|s| s.residues().at(3).atoms()`.
    ///
    /// A path has a method for each field and variant, `at(i)` and `range(a..b)` for arrays, and
    /// `some()` for options; it passes through boxes by itself. Pointers and tags on the way are
    /// read from the device, which waits for earlier work.
    ///
    /// ```
    /// # use marshal_runtime::{Device, DeviceDeep};
    /// #[derive(DeviceDeep)]
    /// struct Row {
    ///     values: Vec<u32>,
    /// }
    ///
    /// let mut dev = vec![Row { values: vec![1, 2, 3] }].to_device(&Device::auto()?)?;
    /// dev.field_mut(|rows| rows.at(0).values().at(2))?.write(&9)?;
    /// assert_eq!(dev.field(|rows| rows.at(0).values().range(1..3))?.read()?, [2, 9]);
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn field<P: Path>(&self, path: impl FnOnce(T::DevicePath) -> P) -> Result<Field<'_, P::Value>> {
        self.find(Path::marshal_route(&path(Route::start::<T>()))).map(Field::new)
    }

    /// As [`field`](Self::field), to write to.
    pub fn field_mut<P: Path>(
        &mut self,
        path: impl FnOnce(T::DevicePath) -> P,
    ) -> Result<FieldMut<'_, P::Value>> {
        self.store.note_write();
        self.field(path).map(FieldMut::new)
    }

    /// Several fields to write to at once, such as `|s| (s.keys(), s.values())`. They must not overlap.
    ///
    /// ```
    /// # use marshal_runtime::{Device, DeviceDeep};
    /// let mut dev = (vec![1u32, 2], vec![0.0f32; 2]).to_device(&Device::auto()?)?;
    /// let (keys, mut values) = dev.fields_mut(|pair| (pair._0(), pair._1()))?;
    /// values.write(&vec![0.5; keys.len()])?;
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn fields_mut<P: PathsMut>(
        &mut self,
        paths: impl FnOnce(T::DevicePath) -> P,
    ) -> Result<P::Fields<'_>> {
        // A kernel that gets several can aim a pointer in one at another, which may be in the root.
        self.store.root_copy.forget(Exposure::Kernels);
        P::marshal_resolve(paths(Route::start::<T>()), |route| self.find(route))
    }

    /// The root, for cudarc to read.
    pub fn as_cuda(&self) -> Result<CudaRef<'_, T>> {
        CudaRef::new(&self.root()?)
    }

    /// The root, for cudarc to write anywhere in the value.
    pub fn as_cuda_mut(&mut self) -> Result<CudaMut<'_, T>> {
        self.as_cuda().map(CudaMut::new)
    }

    /// For work on `stream` that reads the value and that cudarc cannot see: a graph's launch, Thrust, MPI.
    ///
    /// `stream` waits for what has been done to the value so far. Later transfers, kernels and the free wait for the
    /// work that is queued on `stream` by the time the guard is dropped.
    ///
    /// ```
    /// # use marshal_runtime::{Device, DeviceDeep};
    /// let device = Device::auto()?;
    /// if let Some(stream) = device.stream() {
    ///     let dev = vec![1.0f32; 256].to_device(&device)?;
    ///     let guard = dev.guard(stream)?;
    ///     // Queue another library's work on `stream` here.
    ///     drop(guard);
    /// }
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn guard(&self, stream: &Arc<CudaStream>) -> Result<Guard<'_>> {
        let order =
            self.store.order.as_ref().ok_or_else(|| Error::NeedsGpu { what: "a guard".to_owned() })?;
        Ok(Guard::new(self.root()?.address()?, order.use_on(stream)?))
    }

    /// As [`guard`](Self::guard), for work that writes anywhere in the value.
    pub fn guard_mut(&mut self, stream: &Arc<CudaStream>) -> Result<Guard<'_>> {
        self.guard(stream)
    }

    /// Where the value's bytes are now, by field path, with counts and padding.
    pub fn report(&self) -> Result<Report> {
        Ok(Report::new(self.store.usage()?, self.store.map()?.bounds.size))
    }
}

impl<T> fmt::Debug for OnDevice<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut debug = f.debug_struct(&format!("OnDevice<{}>", std::any::type_name::<T>()));
        debug.field("device", &format_args!("{}", self.device()));
        debug.field("address", &format_args!("{:#x}", self.store.address()));
        match self.store.map() {
            Ok(map) => debug.field("bytes", &map.bounds.size),
            Err(_) => debug.field("bytes", &format_args!("incomplete")),
        };
        debug.field("capacity", &self.capacity()).field("placement", &self.device().placement()).finish()
    }
}
