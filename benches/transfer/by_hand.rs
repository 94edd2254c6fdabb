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

impl Byte {
    pub const ONE: Self = Self(MaybeUninit::new(1));
}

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

    pub fn root<T: ByHand>(&self) -> T::Flat {
        self.array::<T>(self.base, 1)[0]
    }

    /// Like most hand-written code, it trusts the device but for the bounds.
    fn array<T: ByHand>(&self, address: u64, len: usize) -> &[T::Flat] {
        let bytes = &self.bytes[(address - self.base) as usize..][..len * size_of::<T::Flat>()];
        assert!(bytes.as_ptr().cast::<T::Flat>().is_aligned());
        // SAFETY: it is in bounds and aligned, and no kernel has changed what `T::pool` wrote there.
        unsafe { std::slice::from_raw_parts(bytes.as_ptr().cast(), len) }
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

    fn rebuild(flat: Self::Flat, pool: &Pool) -> Self;

    /// Overwrites a value of the same shape.
    fn refresh(&mut self, flat: Self::Flat, pool: &Pool) {
        *self = Self::rebuild(flat, pool);
    }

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

            fn rebuild(flat: Self, _: &Pool) -> Self {
                flat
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

    fn rebuild((address, len): Self::Flat, pool: &Pool) -> Self {
        pool.array::<T>(address, len).iter().map(|&flat| T::rebuild(flat, pool)).collect()
    }

    fn refresh(&mut self, (address, len): Self::Flat, pool: &Pool) {
        self.iter_mut().zip(pool.array::<T>(address, len)).for_each(|(item, &flat)| item.refresh(flat, pool));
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

    fn rebuild((address, len): Self::Flat, pool: &Pool) -> Self {
        str::from_utf8(pool.array::<u8>(address, len)).expect("it was a string").to_owned()
    }

    fn refresh(&mut self, (address, len): Self::Flat, pool: &Pool) {
        str::from_utf8(pool.array::<u8>(address, len)).expect("it was a string").clone_into(self);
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

    fn rebuild(address: u64, pool: &Pool) -> Self {
        (address != 0).then(|| Box::new(Node::rebuild(pool.array::<Node>(address, 1)[0], pool)))
    }

    fn refresh(&mut self, address: u64, pool: &Pool) {
        if let Some(node) = self {
            node.refresh(pool.array::<Node>(address, 1)[0], pool);
        }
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

            fn rebuild(($($inline,)* $($deep,)*): Self::Flat, pool: &Pool) -> Self {
                Self { $($inline,)* $($deep: ByHand::rebuild($deep, pool),)* }
            }

            fn refresh(&mut self, ($($inline,)* $($deep,)*): Self::Flat, pool: &Pool) {
                $(self.$inline = $inline;)*
                $(self.$deep.refresh($deep, pool);)*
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
