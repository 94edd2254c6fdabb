//! What people write without marshal: a pool with patched pointers, or a copy for every pointer.

use std::mem::MaybeUninit;

use marshal_runtime::cudarc::driver::DeviceRepr;

use crate::shapes::{Atom, Columns, Node, Overflow, Record, Residue, Skewed, Tiny};

/// A byte that may be padding.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Byte(MaybeUninit<u8>);

// SAFETY: it is only ever copied.
unsafe impl DeviceRepr for Byte {}

fn bytes_of<T>(items: &[T]) -> &[Byte] {
    // SAFETY: any memory can be read as bytes that may be uninitialised.
    unsafe { std::slice::from_raw_parts(items.as_ptr().cast(), size_of_val(items)) }
}

/// A flattened value, for the device address `base`.
#[derive(Default)]
pub struct Pool {
    pub bytes: Vec<Byte>,
    pub base: u64,
}

impl Pool {
    pub fn refill<T: ByHand>(&mut self, value: &T, base: u64) {
        self.bytes.clear();
        self.base = base;
        T::pool(std::slice::from_ref(value), self);
    }

    fn align(&mut self) -> usize {
        self.bytes.resize(self.bytes.len().next_multiple_of(8), Byte(MaybeUninit::new(0)));
        self.bytes.len()
    }
}

pub trait ByHand: Sized {
    /// The C struct.
    type Flat: Copy;

    fn flatten(&self, pool: &mut Pool) -> Self::Flat;

    /// Lists every heap block that it owns.
    fn blocks<'a>(&'a self, _blocks: &mut Vec<&'a [Byte]>) {}

    /// Appends `items` and what they point to, and returns their device address.
    fn pool(items: &[Self], pool: &mut Pool) -> u64 {
        let (start, size) = (pool.align(), size_of::<Self::Flat>());
        pool.bytes.resize(start + items.len() * size, Byte(MaybeUninit::uninit()));
        for (index, item) in items.iter().enumerate() {
            let flat = item.flatten(pool);
            pool.bytes[start + index * size..][..size].copy_from_slice(bytes_of(&[flat]));
        }
        pool.base + start as u64
    }
}

macro_rules! plain {
    ($($ty:ty),*) => {$(
        impl ByHand for $ty {
            type Flat = Self;

            fn flatten(&self, _: &mut Pool) -> Self {
                *self
            }

            fn pool(items: &[Self], pool: &mut Pool) -> u64 {
                let start = pool.align();
                pool.bytes.extend_from_slice(bytes_of(items));
                pool.base + start as u64
            }
        }
    )*};
}

plain!(u8, u32, f32, Atom, Record);

impl<T: ByHand> ByHand for Vec<T> {
    type Flat = (u64, usize);

    fn flatten(&self, pool: &mut Pool) -> Self::Flat {
        (T::pool(self, pool), self.len())
    }

    fn blocks<'a>(&'a self, blocks: &mut Vec<&'a [Byte]>) {
        blocks.extend((!self.is_empty()).then(|| bytes_of(self)));
        self.iter().for_each(|item| item.blocks(blocks));
    }
}

impl ByHand for String {
    type Flat = (u64, usize);

    fn flatten(&self, pool: &mut Pool) -> Self::Flat {
        (u8::pool(self.as_bytes(), pool), self.len())
    }

    fn blocks<'a>(&'a self, blocks: &mut Vec<&'a [Byte]>) {
        blocks.push(bytes_of(self.as_bytes()));
    }
}

impl ByHand for Option<Box<Node>> {
    type Flat = u64;

    fn flatten(&self, pool: &mut Pool) -> u64 {
        self.as_deref().map_or(0, |node| Node::pool(std::slice::from_ref(node), pool))
    }

    fn blocks<'a>(&'a self, blocks: &mut Vec<&'a [Byte]>) {
        if let Some(node) = self.as_deref() {
            blocks.push(bytes_of(std::slice::from_ref(node)));
            node.blocks(blocks);
        }
    }
}

/// A struct's inline fields, then those that hold pointers.
macro_rules! record {
    ($ty:ty { $($inline:ident: $inline_ty:ty),* ; $($deep:ident: $deep_ty:ty),* }) => {
        impl ByHand for $ty {
            type Flat = ($($inline_ty,)* $(<$deep_ty as ByHand>::Flat,)*);

            fn flatten(&self, pool: &mut Pool) -> Self::Flat {
                ($(self.$inline,)* $(self.$deep.flatten(pool),)*)
            }

            fn blocks<'a>(&'a self, blocks: &mut Vec<&'a [Byte]>) {
                $(self.$deep.blocks(blocks);)*
            }
        }
    };
}

record!(Tiny { ; a: Vec<f32>, b: Vec<u32>, c: Vec<u8> });
record!(Residue { name: [u8; 4], chain: [u8; 2], number: [u8; 6], code: [u8; 2], nc: i32; atoms: Vec<Atom> });
record!(Overflow { part_no: i32; counters: Vec<u32> });
record!(Columns { ; records: Vec<Record> });
record!(Node { bounds: [f32; 6]; left: Option<Box<Node>>, right: Option<Box<Node>> });
record!(Skewed { ; groups: Vec<Vec<Vec<u8>>> });
