//! Checks a prebuilt module. The driver is given no length, so it would read past the end of a truncated one.

use elf::ElfBytes;
use elf::abi::{SHT_LOOS, SHT_NOBITS};
use elf::endian::AnyEndian;

use crate::error::{Error, Result};

const FATBIN_MAGIC: [u8; 4] = 0xBA55_ED50_u32.to_le_bytes();

/// `code` as the driver can take it, if it is a whole cubin or fatbin, or PTX.
pub fn loadable(code: &[u8]) -> Result<Vec<u8>> {
    let is_whole = if code.starts_with(b"\x7fELF") {
        is_whole_cubin(code)
    } else if code.starts_with(&FATBIN_MAGIC) {
        fatbin_bytes(code).is_some_and(|bytes| bytes <= code.len() as u64)
    } else if memchr::memmem::find(code, b".version").is_some() {
        return Ok([code, b"\0"].concat());
    } else {
        let reason = format!("these {} byte(s) are not a cubin; build one with `nvcc -cubin`", code.len());
        return Err(Error::argument(reason));
    };
    let cut = || {
        Error::argument(format!("the cubin is cut short at {} bytes, or damaged; build it again", code.len()))
    };
    is_whole.then(|| code.to_vec()).ok_or_else(cut)
}

fn is_whole_cubin(code: &[u8]) -> bool {
    let sections = ElfBytes::<AnyEndian>::minimal_parse(code).ok().and_then(|file| file.section_headers());
    // Some of NVIDIA's own kinds of section have a size but no bytes in the file.
    sections.is_some_and(|sections| {
        let mut in_file =
            sections.iter().filter(|section| section.sh_type < SHT_LOOS && section.sh_type != SHT_NOBITS);
        in_file.all(|section| section.sh_offset.saturating_add(section.sh_size) <= code.len() as u64)
    })
}

/// A fatbin's total size. After the magic number and a version, its header holds its own size and that of the rest.
fn fatbin_bytes(code: &[u8]) -> Option<u64> {
    let (header, rest) = (code.get(6..)?.first_chunk()?, code.get(8..)?.first_chunk()?);
    u64::from_le_bytes(*rest).checked_add(u16::from_le_bytes(*header).into())
}
