//! The first bytes of a portable value. docs/format.md specifies them.

use bytemuck::{Pod, Zeroable};
use xxhash_rust::xxh3::xxh3_64;

use super::fingerprint::fingerprint;
use crate::access::DeviceDeep;
use crate::backend::ALIGN;
use crate::error::{Error, Result};
use crate::image::unpack::allowance;
use crate::layout::{Bounds, Reach, Type, WORD};

pub const HEADER_BYTES: usize = size_of::<Header>();
const MAGIC: [u8; 8] = *b"\x89marshal";
const VERSION: u64 = 1;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    magic: [u8; 8],
    version: u64,
    fingerprint: u64,
    /// Of the whole value, with this header.
    pub len: usize,
    pointers: usize,
    empty_elements: usize,
    /// Of all that follows the header.
    checksum: u64,
    own_checksum: u64,
}

/// Where the image starts, so that offsets are aligned as addresses will be.
pub fn image_offset(root: &'static Type) -> usize {
    Reach::of(root).align.max(ALIGN)
}

pub fn cut_short(len: usize) -> Error {
    Error::load(format!("it is cut short: it should have {len} bytes"))
}

pub fn damaged(reason: impl std::fmt::Display) -> Error {
    Error::load(format!("it is damaged: {reason}"))
}

/// Zero-sized elements take none of a value's `len` bytes, but a read can take time and memory for each.
fn check_empty_elements(count: usize, len: usize) -> Result<(), String> {
    let most = allowance(len);
    if count > most {
        return Err(format!(
            "it has {count} zero-sized elements, and a saved value of its size can have {most}"
        ));
    }
    Ok(())
}

impl Header {
    /// For `len` bytes in all, made from the image in `original`.
    pub fn new(
        root: &'static Type,
        len: usize,
        pointers: usize,
        original: &Bounds,
        checksum: u64,
    ) -> Result<Self> {
        check_empty_elements(original.empty_elements, len)
            .map_err(|reason| Error::argument(format!("cannot save the value: {reason}")))?;
        let (fingerprint, empty_elements) = (fingerprint(root), original.empty_elements);
        let header = Self {
            magic: MAGIC,
            version: VERSION,
            fingerprint,
            len,
            pointers,
            empty_elements,
            checksum,
            own_checksum: 0,
        };
        Ok(Self { own_checksum: header.expected_checksum(), ..header })
    }

    fn expected_checksum(&self) -> u64 {
        xxh3_64(&bytemuck::bytes_of(self)[..HEADER_BYTES - WORD])
    }

    /// Checks the first bytes of what should be a `T`. They are fewer than a header's only if there are no more.
    pub fn parse<T: DeviceDeep>(bytes: &[u8]) -> Result<Self> {
        Self::parse_as(T::MARSHAL_TYPE, std::any::type_name::<T>(), bytes)
    }

    /// As `parse`, for a `root` that errors call `name`.
    pub fn parse_as(root: &'static Type, name: &str, bytes: &[u8]) -> Result<Self> {
        if bytes.iter().zip(MAGIC).any(|(&byte, expected)| byte != expected) {
            return Err(Error::load("it is not a value that marshal has saved"));
        }
        let header = bytemuck::try_pod_read_unaligned::<Self>(bytes);
        let header = header.map_err(|_| Error::load("it is cut short: it ends within its header"))?;
        if header.own_checksum != header.expected_checksum() || header.version == 0 {
            Err(damaged("its header does not match its checksum"))
        } else if header.version > VERSION {
            Err(Error::load(format!(
                "it has format version {}, which is newer than this release's {VERSION}; update marshal",
                header.version
            )))
        } else if header.fingerprint != fingerprint(root) {
            Err(Error::load(format!(
                "it holds another type than `{name}`, or that type's names or fields have changed since"
            )))
        } else if header.len < image_offset(root) + root.size.max(1) || !header.len.is_multiple_of(WORD) {
            Err(damaged(format!("no value of its type takes {} bytes", header.len)))
        } else if let Err(reason) = check_empty_elements(header.empty_elements, header.len) {
            Err(damaged(reason))
        } else {
            Ok(header)
        }
    }

    pub fn verify(&self, checksum: u64) -> Result<()> {
        if checksum == self.checksum { Ok(()) } else { Err(damaged("its bytes do not match their checksum")) }
    }

    /// What its pointers must lie in. They count from the start of the header.
    pub fn bounds(&self, root: &'static Type) -> Bounds {
        let mut bounds = Bounds::whole(image_offset(root), self.len - image_offset(root));
        bounds.empty_elements = self.empty_elements;
        bounds
    }

    /// Only a hint, which must not take much memory if it is wrong.
    pub fn pointers(&self) -> usize {
        self.pointers.min(self.len / WORD)
    }
}
