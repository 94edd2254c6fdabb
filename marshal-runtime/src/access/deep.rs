//! The trait that users import.

use super::bounds::{ReadBack, Root};
use super::handle::OnDevice;
use super::store::{Store, plan};
use crate::device::Device;
use crate::error::Result;
use crate::image::Element;
use crate::image::pack::SplitLimits;
use crate::stack;
use crate::workers::WorkerPool;

/// A value that can be copied to a device with everything it points to.
///
/// [Derive](macro@crate::DeviceDeep) it for your own types. It is there already for numbers,
/// strings, arrays, tuples, ranges, options, collections, boxes, `Arc`, `Cow` and references.
///
/// ```
/// use marshal_runtime::{Device, DeviceDeep};
///
/// #[derive(DeviceDeep, Debug, PartialEq)]
/// enum Tree {
///     Leaf(String),
///     Branch(Vec<Tree>),
/// }
///
/// let tree = Tree::Branch(vec![Tree::Leaf("oak".into()), Tree::Branch(vec![])]);
/// let dev = tree.to_device(&Device::auto()?)?;
/// assert_eq!(Tree::from_device(&dev)?, tree);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
pub trait DeviceDeep: Element {
    /// Uploads the value into one new allocation. A `[T]` arrives as a `Vec<T>`, a `str` as a `String`.
    ///
    /// Returns once the value has been read; later work on the device's stream sees all of it.
    fn to_device(&self, device: &Device) -> Result<OnDevice<<Self as Root>::Stored>>
    where
        Self: Root,
    {
        let upload = || {
            Store::new(device, Self::MARSHAL_TYPE, &plan(self, device.split_limits, &device.ring.workers)?)
        };
        stack::for_upload(Self::MARSHAL_TYPE, upload).map(OnDevice::new)
    }

    /// Builds a new value from what the device holds, once earlier work on it is done.
    ///
    /// Every pointer, length, tag, `bool`, `char` and string is checked before it is used.
    fn from_device(dev: &OnDevice<Self>) -> Result<Self>
    where
        Self: ReadBack,
    {
        dev.root()?.read()
    }

    /// The bytes that the value takes on a device.
    fn device_size(&self) -> Result<usize>
    where
        Self: Root,
    {
        stack::for_upload(Self::MARSHAL_TYPE, || {
            Ok(plan(self, SplitLimits::default(), &WorkerPool::new(1))?.size)
        })
    }
}

impl<T: Element + ?Sized> DeviceDeep for T {}
