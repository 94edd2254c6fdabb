//! How much room a pointer's target takes.

use super::Type;

/// The size of an address or a length. Every target starts at a multiple of it.
pub const WORD: usize = 8;

/// Arrays of at least this many bytes start on a boundary that suits coalesced and vector loads.
const LARGE: usize = 4096;
const LARGE_ALIGN: usize = 256;

/// The limit on a buffer's capacity, a scratch array or an arena, whose size no host allocation bounds. No device has
/// as much memory.
pub const MOST_ROOM_BYTES: usize = 1 << 44;

/// How a pointer's target is arranged.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Form {
    One,
    Array,
    /// Bytes, and a NUL after them.
    Text,
    /// One column per scalar of the element.
    Table,
    /// An array with room for more.
    Buffer,
    /// An array that is only on the device.
    Scratch,
    /// A counter, and the room that kernels allocate from.
    Arena,
}

#[derive(Clone, Copy)]
pub struct Extent {
    /// The elements there is room for. A table or buffer can have more than it holds.
    pub rows: usize,
    pub bytes: usize,
    pub align: usize,
}

impl Extent {
    /// The extent of `len` elements. For a buffer, `len` is its capacity.
    #[inline(always)]
    pub fn of(element: &Type, len: usize, form: Form) -> Self {
        let rows = match form {
            Form::Table if len * element.widest_column >= LARGE => len.next_multiple_of(LARGE_ALIGN),
            _ => len,
        };
        // A zero-sized target takes a byte, so that its address is not null and lies in the image.
        let bytes = (rows * element.size + usize::from(form == Form::Text)).max(1);
        let align = element.align.max(if bytes >= LARGE { LARGE_ALIGN } else { WORD });
        Self { rows, bytes, align }
    }

    /// The bytes to reserve for the target, including worst-case padding. Sizes are then a plain sum, so threads can
    /// measure independently and still agree on every address.
    #[inline(always)]
    pub fn reserved(&self) -> usize {
        self.bytes.next_multiple_of(WORD) + self.align - WORD
    }
}

/// `next_multiple_of` for a power of two, which needs no division.
#[inline(always)]
pub fn aligned(at: usize, align: usize) -> usize {
    (at + align - 1) & !(align - 1)
}

impl Form {
    /// Whether the target starts as zeros that no upload sends. Such targets come last in an image.
    #[inline(always)]
    pub const fn is_device_only(self) -> bool {
        matches!(self, Form::Scratch | Form::Arena)
    }

    /// Whether `len` elements have no address. An empty string has one, that of its NUL.
    #[inline(always)]
    pub fn is_null(self, len: usize) -> bool {
        len == 0 && self != Form::Text
    }
}
