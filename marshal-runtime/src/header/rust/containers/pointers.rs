// Pointers, slices and strings. Only marshal and an arena make them, so each leads to valid memory. As in std, `&mut`
// to one is exclusive access to its target. Threads that share a value reach their own parts through `own`.

use core::cmp::Ordering;
use core::marker::PhantomData;
use core::ops::{Deref, DerefMut, Index, IndexMut};
use core::ptr::{self, NonNull};
use core::slice::{self, SliceIndex};
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A `Box`, or a reference. `Option<Box<T>>` is null for `None`.
#[repr(transparent)]
pub struct Box<T>(NonNull<T>);

// SAFETY: it owns its target, as std's does.
unsafe impl<T: Send> Send for Box<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Box<T> {}

impl<T> Box<T> {
    /// The target's address. It takes no `self`, so that it hides no method of the target's.
    pub fn as_ptr(this: &Self) -> *mut T {
        this.0.as_ptr()
    }
}

impl<T> Deref for Box<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: it leads to a valid `T`.
        unsafe { self.0.as_ref() }
    }
}

impl<T> DerefMut for Box<T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: it is the only pointer to its target.
        unsafe { self.0.as_mut() }
    }
}

/// The pointer `P` of an `Arc`, `Weak` or `Resident`. Others may lead to its target, so it gives no `&mut`.
#[repr(transparent)]
pub struct Shared<P>(P);

impl<P> Deref for Shared<P> {
    type Target = P;

    fn deref(&self) -> &P {
        &self.0
    }
}

impl<P> Clone for Shared<P> {
    fn clone(&self) -> Self {
        // SAFETY: `P` is one of this module's pointers, and through a `Shared` both copies only read.
        unsafe { ptr::read(self) }
    }
}

impl<'a, P> IntoIterator for &'a Shared<P>
where
    &'a P: IntoIterator,
{
    type Item = <&'a P as IntoIterator>::Item;
    type IntoIter = <&'a P as IntoIterator>::IntoIter;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

/// A `Vec`, and every other array whose length is known at run time.
#[repr(C)]
pub struct Slice<T> {
    /// Null if it was empty when uploaded.
    data: *mut T,
    len: usize,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Send> Send for Slice<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Slice<T> {}

/// Rust's slices are never null.
fn parts<T>(data: *mut T, len: usize) -> *mut [T] {
    ptr::slice_from_raw_parts_mut(if len == 0 { NonNull::dangling().as_ptr() } else { data }, len)
}

/// Panics unless there is such an element.
fn element<T>(data: *mut T, len: usize, index: usize) -> *mut T {
    assert!(index < len, "index out of range");
    data.wrapping_add(index)
}

impl<T> Slice<T> {
    /// The number of elements. Unlike the methods of `[T]`, it borrows none of them.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The first element's address, to read or write, as for an atomic.
    pub fn as_ptr(&self) -> *mut T {
        self.data
    }

    /// One element, for the thread that it belongs to. Panics if there is none.
    ///
    /// # Safety
    ///
    /// Other threads share `self`, so nothing else may use or borrow that element meanwhile. `[i]` borrows one element,
    /// but a range, a loop and each method of `[T]` borrow them all.
    #[allow(clippy::mut_from_ref)]
    pub unsafe fn own(&self, index: usize) -> &mut T {
        // SAFETY: the element exists, and the caller vouches that nothing else uses it.
        unsafe { &mut *element(self.data, self.len, index) }
    }

    /// Keeps at most the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl<T> Default for Slice<T> {
    fn default() -> Self {
        Self { data: ptr::null_mut(), len: 0 }
    }
}

impl<T> Deref for Slice<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: it leads to so many valid elements.
        unsafe { &*parts(self.data, self.len) }
    }
}

impl<T> DerefMut for Slice<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: it is the only pointer to them.
        unsafe { &mut *parts(self.data, self.len) }
    }
}

impl<T> Index<usize> for Slice<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        // SAFETY: the element exists.
        unsafe { &*element(self.data, self.len, index) }
    }
}

macro_rules! ranges {
    ($($range:ty),*) => {$(
        impl<T> Index<$range> for Slice<T> {
            type Output = [T];

            fn index(&self, range: $range) -> &[T] {
                &(**self)[range]
            }
        }
    )*};
}

ranges!(
    core::ops::Range<usize>,
    core::ops::RangeFrom<usize>,
    core::ops::RangeFull,
    core::ops::RangeInclusive<usize>,
    core::ops::RangeTo<usize>,
    core::ops::RangeToInclusive<usize>
);

impl<T, I: SliceIndex<[T]>> IndexMut<I> for Slice<T>
where
    Self: Index<I, Output = I::Output>,
{
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        &mut (**self)[index]
    }
}

impl<'a, T> IntoIterator for &'a Slice<T> {
    type Item = &'a T;
    type IntoIter = slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Slice<T> {
    type Item = &'a mut T;
    type IntoIter = slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

/// A `String`, and every other string. A NUL follows its last byte.
#[repr(transparent)]
#[derive(Default)]
pub struct Str(Slice<u8>);

impl Str {
    /// The text.
    pub fn as_str(&self) -> &str {
        // SAFETY: marshal uploads only UTF-8, and an arena adds only that.
        unsafe { core::str::from_utf8_unchecked(&self.0) }
    }
}

impl Deref for Str {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl DerefMut for Str {
    fn deref_mut(&mut self) -> &mut str {
        // SAFETY: as in `as_str`.
        unsafe { core::str::from_utf8_unchecked_mut(&mut self.0) }
    }
}

/// A `CString`, and every other string that a NUL ends. `Option<CStr>` is null for `None`.
#[repr(transparent)]
pub struct CStr(Box<u8>);

impl Deref for CStr {
    type Target = core::ffi::CStr;

    fn deref(&self) -> &core::ffi::CStr {
        let (start, mut len) = (Box::as_ptr(&self.0), 0);
        // SAFETY: its bytes go on to the first NUL. The loop stands for `strlen`, which a GPU lacks.
        unsafe {
            while *start.add(len) != 0 {
                len += 1;
            }
            core::ffi::CStr::from_bytes_with_nul_unchecked(slice::from_raw_parts(start, len + 1))
        }
    }
}

/// An `Option` of anything but a box or C string. Rust promises no layout for its own.
#[repr(C, u8)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Optional<T> {
    /// No value.
    #[default]
    None = 0,
    /// A value.
    Some(T) = 1,
}

impl<T> Optional<T> {
    /// As Rust's own option.
    pub fn as_ref(&self) -> Option<&T> {
        if let Self::Some(value) = self { Some(value) } else { None }
    }

    /// As Rust's own option.
    pub fn as_mut(&mut self) -> Option<&mut T> {
        if let Self::Some(value) = self { Some(value) } else { None }
    }
}

impl<T> From<Option<T>> for Optional<T> {
    fn from(option: Option<T>) -> Self {
        option.map_or(Self::None, Self::Some)
    }
}
