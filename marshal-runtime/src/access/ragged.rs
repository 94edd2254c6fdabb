//! An array of arrays as offsets and values, which is how other libraries take one.

use super::field::Field;
use super::handle::OnDevice;
use super::member::Members;
use super::place::Place;
use super::store::Store;
use crate::backend::{ALIGN, Allocation};
use crate::device::Device;
use crate::error::{Result, Step};
use crate::image::route::Path;
use crate::image::shape::PointerFree;
use crate::image::{Element, Map};
use crate::layout::{Extent, Form, Kind, Pointer, Region, Span, Type, WORD};
use crate::types::Ragged;
use crate::walk::ragged::{Flattened, Rows};

/// An integer that offsets can be: `i32`, `u32`, `i64` or `u64`.
pub trait Offset: PointerFree {
    const MOST: usize;
}

macro_rules! offsets {
    ($($integer:ident)*) => {$(
        impl Offset for $integer {
            const MOST: usize = Self::MAX as usize;
        }
    )*};
}

offsets!(i32 u32 i64 u64);

/// What a path to an array of plain values or to a string gives.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array of values without pointers, nor a string",
    note = "`flatten` takes an array of arrays or of strings; for arrays inside structs, use `flatten_member`"
)]
pub trait Row {
    type Element: PointerFree;
}

impl<T: PointerFree> Row for [T] {
    type Element = T;
}

impl Row for str {
    type Element = u8;
}

type ElementOf<P> = <<P as Path>::Value as Row>::Element;

impl<T: Element> Field<'_, [T]> {
    /// Copies the elements of all the arrays, or the bytes of all the strings, into one array of a new value.
    ///
    /// A GPU does it by itself, and only the total length comes to the host. `O` is `i32`, `u32`, `i64` or `u64`.
    ///
    /// ```
    /// use marshal_runtime::{Device, DeviceDeep, Ragged};
    ///
    /// let dev = vec![vec![1.5, 2.5], vec![], vec![4.0]].to_device(&Device::auto()?)?;
    /// let flat = dev.field(|rows| rows)?.flatten::<i32>()?;
    /// assert_eq!(Ragged::from_device(&flat)?, Ragged { offsets: vec![0, 2, 2, 3], values: vec![1.5, 2.5, 4.0] });
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn flatten<O: Offset>(&self) -> Result<OnDevice<Ragged<O, ElementOf<T::DevicePath>>>>
    where
        <T::DevicePath as Path>::Value: Row,
    {
        self.flatten_member(|row| row)
    }

    /// As [`flatten`](Self::flatten), for one array in each element, such as `|body| body.trail()`.
    pub fn flatten_member<O: Offset, P: Path<Value: Row>>(
        &self,
        path: impl FnOnce(T::DevicePath) -> P,
    ) -> Result<OnDevice<Ragged<O, ElementOf<P>>>> {
        let root = Ragged::<O, ElementOf<P>>::MARSHAL_TYPE;
        flatten(&self.place, self.place.members::<T, P>(path)?, root, O::MOST).map(OnDevice::new)
    }
}

fn flatten(place: &Place, members: Members, root: &'static Type, most: usize) -> Result<Store> {
    let _span = span!("flatten", field = place.path.to_string());
    let (Members { region, pitch, steps }, store) = (members, place.store);
    let [offset, element] = [0, 1].map(|index| match root.members()[index].ty.kind {
        Kind::Pointer(_, target) => target(),
        _ => unreachable!("both members are vectors"),
    });
    let has_capacity = match region.ty.kind {
        _ if element.size == 0 => return Err(place.refuse("its arrays' elements have no size, so there are no values")),
        Kind::Pointer(Pointer::Buffer, _) => true,
        Kind::Pointer(Pointer::Slice { .. } | Pointer::Text { .. } | Pointer::Scratch | Pointer::Map | Pointer::Set, _) => false,
        _ => return Err(place.refuse("only arrays whose pointer and length are in the element can be flattened; not boxed, bare or `soa` ones")),
    };
    let (memory, bounds) = (store.for_transfer()?, &store.map()?.bounds);
    let rows =
        Rows { memory, bounds, first: region.start(), count: region.len, pitch, element, has_capacity };
    let allocate =
        |elements| match elements {
            _ if elements > most => Err(place
                .refuse(format!("it has {elements} elements in all, and an offset holds at most {most}"))),
            _ => allocate(&store.device, root, [(offset, region.len + 1), (element, elements)]),
        };
    let path_of = |row| {
        let mut path = place.path.clone();
        [Step::Index(row)].iter().chain(&steps).for_each(|&step| path.push(step));
        path
    };
    let Flattened { memory, .. } = rows.flatten(store.device.card, allocate, path_of)?;
    let mut map = Map::flat(memory.bounds());
    map.stats.pointers = root.members().len();
    Ok(Store::of(&store.device, root, memory, map))
}

/// Zeroed memory for a `root` that points to these two arrays.
fn allocate(device: &Device, root: &'static Type, arrays: [(&'static Type, usize); 2]) -> Result<Flattened> {
    let (mut blocks, mut end) = (vec![(0, Extent::of(root, 1, Form::One))], root.size);
    let [offsets, values] = arrays.map(|(ty, len)| {
        let extent = Extent { rows: len, bytes: len.saturating_mul(ty.size), align: ty.align.max(ALIGN) };
        let at = end.next_multiple_of(extent.align);
        end = at.saturating_add(extent.bytes).min(isize::MAX as usize).next_multiple_of(WORD);
        blocks.extend((len > 0).then_some((at, extent)));
        Region::array(ty, at, len)
    });
    let memory = if device.split_limits.separate {
        Allocation::separate(&device.backend, &blocks, end, None)?
    } else {
        Allocation::new(&device.backend, end, values.ty.align)?
    };
    memory.fill(0..end, None)?;
    let words = [offsets, values]
        .map(|array| [if array.len == 0 { 0 } else { memory.bounds().address_of(array.start()) }, array.len]);
    memory.write(&[Span::line(0..root.size, 0)], bytemuck::bytes_of(&words))?;
    Ok(Flattened { memory, offsets, values })
}
