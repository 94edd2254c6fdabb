//! Reads a library's symbol table, which unlike the loader also knows what is `static`.

use std::ops::Range;

use elf::ElfBytes;
use elf::abi::{SHF_WRITE, SHT_NOBITS, SHT_RELA, STT_FUNC, STT_OBJECT};
use elf::endian::LittleEndian;
use elf::relocation::Rela;
use elf::section::SectionHeader;
use elf::symbol::Symbol;

use super::abi::ENTRY;
use crate::error::{Error, Result};

/// A function or variable in a library.
#[derive(Clone)]
pub struct Definition {
    /// The distance from `marshal_entry`, which wraps if it is negative.
    pub offset: usize,
    pub bytes: usize,
    pub is_writable: bool,
    /// Where the file holds the initial value; `None` if that is all zeros and not stored.
    pub in_file: Option<Range<usize>>,
    /// Whether the initial value holds an address, which only the loader knows.
    pub is_relocated: bool,
}

/// The functions and variables of a library, local ones too.
pub struct Symbols<'a> {
    file: ElfBytes<'a, LittleEndian>,
    all: Vec<(&'a str, Symbol)>,
}

impl<'a> Symbols<'a> {
    pub fn of(code: &'a [u8]) -> Result<Self> {
        let symbols = ElfBytes::minimal_parse(code).ok().and_then(|file| {
            let (table, names) = file.symbol_table().ok()??;
            let all = table.iter().filter(|symbol| {
                matches!(symbol.st_symtype(), STT_FUNC | STT_OBJECT) && !symbol.is_undefined()
            });
            let all =
                all.filter_map(|symbol| Some((names.get(symbol.st_name as usize).ok()?, symbol))).collect();
            Some(Self { file, all })
        });
        symbols.ok_or_else(|| {
            Error::unavailable(
                "a module on the host device needs a $CXX that makes ELF files, with their symbols",
            )
        })
    }

    /// The names of the target of the variable `pointer`. There can be several, since compilers merge equal symbols.
    pub fn names_behind(&self, pointer: &str) -> Vec<&'a str> {
        let address = self.named(pointer).and_then(|pointer| self.target_of(pointer));
        self.all
            .iter()
            .filter(|(_, symbol)| Some(symbol.st_value) == address)
            .map(|&(name, _)| name)
            .collect()
    }

    fn named(&self, name: &str) -> Option<&Symbol> {
        self.all.iter().find(|(own, _)| *own == name).map(|(_, symbol)| symbol)
    }

    fn section_of(&self, symbol: &Symbol) -> Option<SectionHeader> {
        self.file.section_headers()?.get(symbol.st_shndx.into()).ok()
    }

    fn relocations(&self) -> impl Iterator<Item = Rela> {
        let tables =
            self.file.section_headers().into_iter().flatten().filter(|section| section.sh_type == SHT_RELA);
        tables.filter_map(|table| self.file.section_data_as_relas(&table).ok()).flatten()
    }

    /// The address that `pointer` holds. It is in the relocation, or in the variable itself if relocations are packed.
    fn target_of(&self, pointer: &Symbol) -> Option<u64> {
        let relocated = self.relocations().find(|relocation| relocation.r_offset == pointer.st_value);
        relocated.map(|relocation| relocation.r_addend as u64).or_else(|| {
            let section = self.section_of(pointer)?;
            let bytes = self
                .file
                .section_data(&section)
                .ok()?
                .0
                .get((pointer.st_value - section.sh_addr) as usize..)?;
            Some(u64::from_le_bytes(*bytes.first_chunk()?))
        })
    }

    pub fn definition(&self, name: &str) -> Option<Definition> {
        let symbol = self.named(name)?;
        let (section, bytes) = (self.section_of(symbol)?, symbol.st_size as usize);
        let start = (section.sh_offset + symbol.st_value - section.sh_addr) as usize;
        Some(Definition {
            offset: symbol.st_value.wrapping_sub(self.named(ENTRY)?.st_value) as usize,
            bytes,
            is_writable: section.sh_flags & u64::from(SHF_WRITE) != 0,
            in_file: (section.sh_type != SHT_NOBITS).then_some(start..start + bytes),
            is_relocated: self
                .relocations()
                .any(|one| one.r_offset.wrapping_sub(symbol.st_value) < symbol.st_size),
        })
    }
}
