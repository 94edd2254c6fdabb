//! A field as a tensor.

#![allow(unsafe_code)]

use std::fmt;
use std::sync::Arc;

use cudarc::driver::sys::CUstream;
use dlpark::ffi::{DLDataType, DLManagedTensorVersioned};
use dlpark::metadata::Dynamic;
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use parking_lot::Mutex;

use super::axes::{Axis, axes_of, data_type};
use crate::access::{Field, FieldMut, Members, Place};
use crate::backend::Allocation;
use crate::backend::cuda::{ORDERING, StreamOrder, failed, wait};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::image::Element;
use crate::image::route::Path;
use crate::layout::{Form, Kind, Region, Type};

/// A field's numbers as a tensor for another library, from [`Field::export`]. Nothing is copied.
///
/// It keeps the memory alive, as do the tensors made from it, whatever becomes of the value. They see what kernels and
/// [`write`](FieldMut::write) do. An `update`, `edit`, `compact` or growing `reserve` moves the value away, root and all,
/// and leaves them with what it held.
///
/// With the feature `pyo3` it is a Python object for `torch.from_dlpack` and the like.
#[cfg_attr(feature = "pyo3", pyo3::pyclass(frozen, module = "marshal"))]
#[derive(Clone)]
pub struct Export {
    memory: Arc<Lent>,
    address: usize,
    data_type: DLDataType,
    shape: Vec<usize>,
    /// In elements.
    strides: Vec<usize>,
    is_writable: bool,
}

struct Lent {
    _memory: Allocation,
    /// The store's count of exports.
    _token: Arc<()>,
    device: Device,
    order: Option<Arc<StreamOrder>>,
}

/// What a consumer holds. It may let go while its kernels still run, on a stream that it never names.
struct Consumed(Option<Arc<Lent>>);

impl Drop for Consumed {
    fn drop(&mut self) {
        /// What could not be waited for, as during a capture. Each later drop tries again.
        static KEPT: Mutex<Vec<Arc<Lent>>> = Mutex::new(Vec::new());
        let Some(lent) = self.0.take().filter(|lent| lent.device.is_gpu()) else { return };
        let mut left = std::mem::take(&mut *KEPT.lock());
        left.push(lent);
        let is_busy = |lent: &Arc<Lent>| {
            lent.device.stream().is_some_and(|stream| wait::for_context(stream.context()).is_err())
        };
        wait::keeping_context(|| left.retain(is_busy));
        KEPT.lock().append(&mut left);
    }
}

impl<V: ?Sized> Field<'_, V> {
    /// The field as a read-only tensor: a number, an array or column of numbers, of fixed arrays, vectors or matrices,
    /// or one `NdArray` or matrix.
    ///
    /// ```
    /// use marshal_runtime::{Device, DeviceDeep};
    ///
    /// let dev = vec![([1.0f32; 3], 7u32); 100].to_device(&Device::auto()?)?;
    /// let positions = dev.field(|bodies| bodies)?.export_member(|body| body._0())?.to_dlpack()?;
    /// let tensor = positions.validate().unwrap();
    /// assert_eq!((tensor.shape(), tensor.strides()), (&[100, 3][..], Some(&[4, 1][..])));
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn export(&self) -> Result<Export> {
        Export::new(&self.place, self.place.as_members())
    }
}

impl<T: Element> Field<'_, [T]> {
    /// As [`export`](Self::export), for one member of each element, such as `|body| body.mass()`.
    pub fn export_member<P: Path>(&self, path: impl FnOnce(T::DevicePath) -> P) -> Result<Export> {
        Export::new(&self.place, self.place.members::<T, P>(path)?)
    }
}

impl<V: ?Sized> FieldMut<'_, V> {
    /// As [`Field::export`], to write to. Have the writer finish before marshal next uses the value.
    pub fn export_mut(&mut self) -> Result<Export> {
        self.export().map(Export::writable)
    }
}

impl<T: Element> FieldMut<'_, [T]> {
    /// As [`Field::export_member`], to write to.
    pub fn export_member_mut<P: Path>(&mut self, path: impl FnOnce(T::DevicePath) -> P) -> Result<Export> {
        self.export_member(path).map(Export::writable)
    }
}

/// The elements of the `NdArray` at `place`, and their axes.
fn shaped(place: &Place, element: &'static Type) -> Result<(Region, Vec<Axis>)> {
    let words: Vec<usize> = bytemuck::pod_collect_to_vec(&place.bytes()?);
    let (shape, strides) = words[2..].split_at(words.len() / 2 - 1);
    let region = place.store.map()?.bounds.locate(element, words[0], words[1], None);
    let region = region.map_err(|reason| Error::data(&place.path, reason))?;
    let is_empty = shape.contains(&0);
    let last = shape.iter().zip(strides).try_fold(0usize, |last, (len, &stride)| {
        last.checked_add(len.saturating_sub(1).checked_mul(stride)?)
    });
    if !is_empty && last.is_none_or(|last| last >= region.len) {
        let reason = format!(
            "its shape, {shape:?}, and strides, {strides:?}, reach past its {} element(s)",
            region.len
        );
        return Err(Error::data(&place.path, reason));
    }
    let axis = |(&len, &stride): (&usize, &usize)| Axis {
        len,
        stride: element.size * if is_empty || len == 1 { 1 } else { stride },
    };
    Ok((region, shape.iter().zip(strides).map(axis).collect()))
}

impl Export {
    fn new(place: &Place, Members { region, pitch, .. }: Members) -> Result<Self> {
        let (region, mut outer) = match region.ty.members().first().map(|member| member.ty.kind) {
            Some(Kind::Pointer(_, element)) if place.form == Form::One && region.ty.is_builtin("NdArray") => {
                shaped(place, element())?
            }
            _ => (
                region,
                Vec::from_iter((place.form != Form::One).then_some(Axis { len: region.len, stride: pitch })),
            ),
        };
        let (mut inner, number) = axes_of(region.ty).ok_or_else(|| {
            place.refuse(
                "it is no number that DLPack has, nor an array, vector or matrix of one; export a member, or flatten arrays of any length",
            )
        })?;
        if region.is_transposed() && !number.is_one_column() {
            return Err(
                place.refuse("a table has a column for each part of a complex number; export `re` and `im`")
            );
        }
        if let Some(rows) = region.column_len() {
            outer.iter_mut().for_each(|axis| axis.stride = number.size);
            inner.iter_mut().for_each(|axis| axis.stride *= rows);
        }
        let (store, axes) = (place.store, [outer, inner].concat());
        let is_empty = axes.iter().any(|axis| axis.len == 0);
        let (memory, order) = (store.for_transfer()?.clone(), store.order.clone());
        Ok(Self {
            address: if is_empty { 0 } else { place.lasting_address(region.position_of(0)) },
            data_type: data_type(number).expect("axes end in a number"),
            shape: axes.iter().map(|axis| axis.len).collect(),
            strides: axes.iter().map(|axis| axis.stride / number.size).collect(),
            is_writable: false,
            memory: Arc::new(Lent {
                _memory: memory,
                _token: store.export_token(),
                device: store.device.clone(),
                order,
            }),
        })
    }

    fn writable(self) -> Self {
        Self { is_writable: true, ..self }
    }

    /// The same numbers in another shape. They must lie row by row, with no gaps.
    pub fn reshape(self, shape: &[usize]) -> Result<Self> {
        let count = |shape: &[usize]| shape.iter().try_fold(1usize, |count, &len| count.checked_mul(len));
        let strides = |shape: &[usize]| {
            Vec::from_iter((1..=shape.len()).map(|axis| count(&shape[axis..]).unwrap_or(0)))
        };
        let mut own = self.shape.iter().zip(&self.strides).zip(strides(&self.shape));
        let reason = if count(shape) != count(&self.shape) {
            "that has another number of elements"
        } else if self.address != 0 && own.any(|((&len, &stride), plain)| len > 1 && stride != plain) {
            "its elements do not follow each other row by row"
        } else {
            return Ok(Self { shape: shape.to_vec(), strides: strides(shape), ..self });
        };
        let Self { shape: old, strides, .. } = self;
        Err(Error::argument(format!(
            "a tensor of shape {old:?} with strides {strides:?} cannot have the shape {shape:?}: {reason}"
        )))
    }

    /// A DLPack tensor, once the work on the value so far is done.
    ///
    /// When its consumer lets go of it on a GPU, that waits for all the work there.
    pub fn to_dlpack(&self) -> Result<Managed<DLManagedTensorVersioned>> {
        self.settle()?;
        self.device().synchronize()?;
        self.managed()
    }

    /// As [`to_dlpack`](Self::to_dlpack), but it is `stream` that waits.
    ///
    /// # Safety
    ///
    /// `stream` is a live stream of the value's GPU, or one of CUDA's default streams.
    pub unsafe fn to_dlpack_on(&self, stream: CUstream) -> Result<Managed<DLManagedTensorVersioned>> {
        // SAFETY: the caller's promise is the same.
        unsafe { self.order_before(stream) }?;
        self.managed()
    }

    pub(super) fn device(&self) -> &Device {
        &self.memory.device
    }

    pub(super) fn flags(&self) -> DlpackFlags {
        if self.is_writable { DlpackFlags::empty() } else { DlpackFlags::READ_ONLY }
    }

    fn settle(&self) -> Result<()> {
        self.device().refuse_capture()?;
        self.memory.order.as_ref().map_or(Ok(()), |order| order.settle())
    }

    /// # Safety
    ///
    /// As [`to_dlpack_on`](Self::to_dlpack_on).
    pub(super) unsafe fn order_before(&self, consumer: CUstream) -> Result<()> {
        let Some(own) = self.device().stream() else { return Ok(()) };
        wait::keeping_context(|| {
            self.settle()?;
            let waited = own.record_event(None).and_then(|end| {
                // SAFETY: the event is live, and the caller vouches for the stream.
                unsafe { wait::on_raw_stream(consumer, end.cu_event()) }
            });
            waited.map_err(failed(ORDERING))
        })
    }

    pub(super) fn managed<M: ManagedTensorBase>(&self) -> Result<Managed<M>> {
        let refuse =
            |error: &dyn fmt::Display| Error::argument(format!("DLPack cannot describe the field: {error}"));
        let prepared = Dynamic::new(&self.shape[..], &self.strides[..])
            .prepare_as::<M>()
            .map_err(|error| refuse(&error))?;
        let mut tensor = prepared.initialize(Box::new(Consumed(Some(self.memory.clone()))));
        tensor.set_data(std::ptr::with_exposed_provenance_mut(self.address));
        tensor.set_dtype(self.data_type).set_device(super::device_of(self.device()));
        tensor.set_flags(self.flags()).map_err(|error| refuse(&error))?;
        // SAFETY: the axes stay within a checked region of the memory, which the tensor's context keeps alive.
        Ok(unsafe { tensor.finish() })
    }
}

impl fmt::Debug for Export {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Export({:?} of {} on {})", self.shape, super::axes::name(self.data_type), self.device())
    }
}
