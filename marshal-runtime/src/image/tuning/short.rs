//! Copies short strings with a single branch on their length. `memcpy` and the UTF-8 check each have
//! several, and among millions of words their mispredictions cost more than all the rest.

#![allow(unsafe_code)]

use bytemuck::Pod;

/// Overwrites `to`, which is as long as `from`.
#[inline(always)]
pub fn copy(to: &mut [u8], from: &[u8]) {
    match from.len() {
        16..=48 => Parts::<u128, 3>::of(from).write(to),
        4..16 => Parts::<u32, 4>::of(from).write(to),
        _ => to.copy_from_slice(from),
    }
}

/// Sets `text` to `bytes` if they are 4 to 48 ASCII characters. Returns whether it did.
#[inline(always)]
pub fn assign(text: &mut String, bytes: &[u8]) -> bool {
    match bytes.len() {
        16..=48 => Parts::<u128, 3>::of(bytes).assign(text),
        4..16 => Parts::<u32, 4>::of(bytes).assign(text),
        _ => false,
    }
}

/// A string that is one to `COUNT` words long, held as `COUNT` evenly spaced words that overlap to cover it.
struct Parts<W, const COUNT: usize> {
    words: [W; COUNT],
    len: usize,
}

impl<W: Pod + Into<u128>, const COUNT: usize> Parts<W, COUNT> {
    const WIDTH: usize = size_of::<W>();

    #[inline(always)]
    fn start(len: usize, index: usize) -> usize {
        (len - Self::WIDTH) * index / (COUNT - 1)
    }

    #[inline(always)]
    fn of(bytes: &[u8]) -> Self {
        assert!((Self::WIDTH..=Self::WIDTH * COUNT).contains(&bytes.len()));
        let word =
            |index| bytemuck::pod_read_unaligned(&bytes[Self::start(bytes.len(), index)..][..Self::WIDTH]);
        Self { words: std::array::from_fn(word), len: bytes.len() }
    }

    #[inline(always)]
    fn write(&self, to: &mut [u8]) {
        for (index, word) in self.words.iter().enumerate() {
            to[Self::start(self.len, index)..][..Self::WIDTH].copy_from_slice(bytemuck::bytes_of(word));
        }
    }

    #[inline(always)]
    fn assign(&self, text: &mut String) -> bool {
        if self.words.iter().fold(0, |all, &word| all | word.into()) & u128::from_ne_bytes([0x80; 16]) != 0 {
            return false;
        }
        if text.capacity() < self.len {
            *text = String::with_capacity(self.len);
        }
        // SAFETY: there is room for `len` bytes, the words lie within them and cover them, and ASCII is UTF-8.
        unsafe {
            let bytes = text.as_mut_vec();
            for (index, word) in self.words.into_iter().enumerate() {
                bytes.as_mut_ptr().add(Self::start(self.len, index)).cast::<W>().write_unaligned(word);
            }
            // An unchanged length leaves the string's own cache line clean.
            if bytes.len() != self.len {
                bytes.set_len(self.len);
            }
        }
        true
    }
}
