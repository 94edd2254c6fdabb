// Columns, arrays with several axes, and the numbers that core lacks.

/// A `#[device(soa)]` array. The scalar at byte `offset` of the record has its column at `offset * stride`.
#[repr(C)]
pub struct Soa<T> {
    records: Slice<T>,
    stride: usize,
}

impl<T> Soa<T> {
    /// The number of records.
    pub fn len(&self) -> usize {
        self.records.len
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.records.len == 0
    }

    /// All the columns. A method for each field, and `at` for an array, lead to one: `.columns().position().at(0)[i]`.
    pub fn columns(&self) -> Columns<'_, T> {
        Columns { data: self.records.data, len: self.records.len, stride: self.stride, table: PhantomData }
    }
}

/// The columns of a `T` in every record of a [`Soa`].
pub struct Columns<'a, T> {
    data: *mut T,
    len: usize,
    stride: usize,
    table: PhantomData<&'a T>,
}

/// A type that is not split into columns.
///
/// # Safety
///
/// marshal stores it so.
pub unsafe trait OneColumn {}

impl<'a, T> Columns<'a, T> {
    /// Those of the `P` at byte `offset` of a `T`.
    pub(super) fn marshal_part<P>(&self, offset: usize) -> Columns<'a, P> {
        let data = self.data.wrapping_byte_add(offset * self.stride).cast();
        Columns { data, len: self.len, stride: self.stride, table: PhantomData }
    }
}

impl<'a, T, const N: usize> Columns<'a, [T; N]> {
    /// Those of one element of the array. Panics if there is none.
    pub fn at(&self, index: usize) -> Columns<'a, T> {
        assert!(index < N, "index out of range");
        self.marshal_part(index * size_of::<T>())
    }
}

impl<'a, T: OneColumn> Columns<'a, T> {
    /// The column.
    pub fn as_slice(&self) -> &'a [T] {
        // SAFETY: a column is an array with an element for each record.
        unsafe { &*parts(self.data, self.len) }
    }

    /// One record's element, for the thread that it belongs to. Panics if there is none.
    ///
    /// # Safety
    ///
    /// As for [`Slice::own`].
    pub unsafe fn own(&self, record: usize) -> &'a mut T {
        // SAFETY: the element exists, and the caller vouches that nothing else uses it.
        unsafe { &mut *element(self.data, self.len, record) }
    }
}

impl<T: OneColumn> Index<usize> for Columns<'_, T> {
    type Output = T;

    fn index(&self, record: usize) -> &T {
        // SAFETY: the element exists.
        unsafe { &*element(self.data, self.len, record) }
    }
}

/// An `ndarray` array, or a `nalgebra` matrix of any size. Index it as `array[[row, column]]`.
#[repr(C)]
pub struct NdArray<T, const N: usize> {
    /// In any order of the axes, with no gaps.
    pub elements: Slice<T>,
    /// The length of each axis.
    pub shape: [usize; N],
    /// How many elements apart two neighbours on each axis are.
    pub strides: [usize; N],
}

/// How many elements from the first the one at `index` is. Panics if there is none.
fn offset_of<const N: usize>(
    index: [usize; N],
    shape: &[usize; N],
    stride: impl Fn(usize) -> isize,
) -> isize {
    assert!((0..N).all(|axis| index[axis] < shape[axis]), "index out of range");
    (0..N).map(|axis| index[axis] as isize * stride(axis)).sum()
}

impl<T, const N: usize> NdArray<T, N> {
    /// Where in `elements` the one at `index` is. Panics if there is none.
    pub fn position(&self, index: [usize; N]) -> usize {
        offset_of(index, &self.shape, |axis| self.strides[axis] as isize) as usize
    }
}

impl<T, const N: usize> Index<[usize; N]> for NdArray<T, N> {
    type Output = T;

    fn index(&self, index: [usize; N]) -> &T {
        &self.elements[self.position(index)]
    }
}

impl<T, const N: usize> IndexMut<[usize; N]> for NdArray<T, N> {
    fn index_mut(&mut self, index: [usize; N]) -> &mut T {
        let position = self.position(index);
        &mut self.elements[position]
    }
}

/// Another library's array. Index it as `tensor[[row, column]]`.
#[repr(C)]
pub struct Tensor<T, const N: usize> {
    pub(super) data: *mut T,
    pub(super) shape: [usize; N],
    pub(super) strides: [isize; N],
    pub(super) owner: *const u8,
}

// SAFETY: its safe methods only read.
unsafe impl<T: Sync, const N: usize> Sync for Tensor<T, N> {}

impl<T, const N: usize> Tensor<T, N> {
    /// The length of each axis.
    pub fn shape(&self) -> [usize; N] {
        self.shape
    }

    /// An element's address, to read or, unless the tensor is read-only, to write. Panics if there is none.
    pub fn as_ptr(&self, index: [usize; N]) -> *mut T {
        self.data.wrapping_offset(offset_of(index, &self.shape, |axis| self.strides[axis]))
    }
}

impl<T, const N: usize> Index<[usize; N]> for Tensor<T, N> {
    type Output = T;

    fn index(&self, index: [usize; N]) -> &T {
        // SAFETY: the element exists.
        unsafe { &*self.as_ptr(index) }
    }
}

/// A `nalgebra` matrix, vector, point or quaternion of fixed size.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SMatrix<T, const R: usize, const C: usize> {
    /// The element of a row and a column is `columns[column][row]`.
    pub columns: [[T; R]; C],
}

/// A `Duration`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Duration {
    /// Whole seconds.
    pub secs: u64,
    /// Less than a second.
    pub nanos: u32,
}

/// A `Uuid`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Uuid {
    /// In the order in which it is written.
    pub bytes: [u8; 16],
}

/// The bits of a `half::f16`. It converts to and from `f32`, rounding to even.
#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct Half(pub u16);

impl From<Half> for f32 {
    fn from(Half(bits): Half) -> f32 {
        let size = match u32::from(bits & 0x7fff) {
            size @ ..0x400 => size as f32 / (1 << 24) as f32,
            size @ ..0x7c00 => f32::from_bits((size << 13) + 0x3800_0000),
            size => f32::from_bits((size << 13) + 0x7000_0000),
        };
        f32::from_bits(size.to_bits() | u32::from(bits & 0x8000) << 16)
    }
}

impl From<f32> for Half {
    fn from(number: f32) -> Self {
        let bits = match number.to_bits() & 0x7fff_ffff {
            // From 0.5 on, a float's last place is worth a subnormal half's.
            size @ ..0x3880_0000 => (f32::from_bits(size) + 0.5).to_bits() & 0x7ff,
            size @ ..0x4780_0000 => (size - 0x3800_0000 + 0xfff + (size >> 13 & 1)) >> 13,
            ..=0x7f80_0000 => 0x7c00,
            _ => 0x7e00,
        };
        Self((number.to_bits() >> 16 & 0x8000 | bits) as u16)
    }
}

/// The bits of a `half::bf16`. It converts to and from `f32`, rounding to even.
#[repr(transparent)]
#[derive(Clone, Copy, Debug)]
pub struct BFloat16(pub u16);

impl From<BFloat16> for f32 {
    fn from(BFloat16(bits): BFloat16) -> f32 {
        f32::from_bits(u32::from(bits) << 16)
    }
}

impl From<f32> for BFloat16 {
    fn from(number: f32) -> Self {
        let bits = number.to_bits();
        Self((if number.is_nan() { bits | 0x40_0000 } else { bits + 0x7fff + (bits >> 16 & 1) } >> 16) as u16)
    }
}
