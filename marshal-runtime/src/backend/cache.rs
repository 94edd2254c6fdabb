//! Compiled code on disk, shared by a user's processes. Whatever goes wrong here only costs a compilation.
//!
//! An entry is named by its key. It holds a checksum, the symbol and the files that it depends on, a line each, then
//! a NUL and the code. The checksum also covers the key and those files' stamps, so a stale entry reads as damaged.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, Metadata};
use std::hash::Hash;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, str};

use xxhash_rust::xxh3::Xxh3;

/// The folder to keep the cache in, or `off`.
const SETTING: &str = "MARSHAL_CACHE";
const MOST_BYTES: u64 = 256 << 20;
/// The suffix of entries and of their temporary files. Trimming the cache removes no other file.
const SUFFIX: &str = ".kernel";

/// A module or shared library, and the symbol of what was wanted from it.
#[derive(Clone)]
pub struct Binary {
    pub code: Vec<u8>,
    pub symbol: String,
}

pub struct Built {
    pub binary: Binary,
    /// The compiler's own files, which the key does not cover.
    pub depends_on: Vec<PathBuf>,
}

pub fn key_of(value: impl Hash) -> u128 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.digest128()
}

/// A file's size and times, which differ once it has been changed or replaced.
#[derive(Hash)]
pub struct Stamp(u64, Option<SystemTime>, Option<SystemTime>);

impl Stamp {
    pub fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().map(|file| Self(file.len(), file.modified().ok(), file.created().ok()))
    }
}

/// The file that running `program` would run.
pub fn on_path(program: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let files =
        env::split_paths(&folders).map(|folder| folder.join(format!("{program}{}", env::consts::EXE_SUFFIX)));
    let given = program.contains(std::path::is_separator).then(|| program.into());
    given.into_iter().chain(files).find(|file: &PathBuf| file.is_file())
}

/// The cache's folder, made if it is missing, or why there is no cache.
pub fn folder() -> Result<PathBuf, String> {
    let parent: PathBuf = match env::var_os(SETTING).filter(|setting| !setting.is_empty()) {
        Some(setting) if setting == "off" => return Err(format!("none, by {SETTING}")),
        Some(setting) => setting.into(),
        None => {
            dirs::cache_dir().ok_or(format!("none, for want of a home folder; {SETTING} can name one"))?
        }
    };
    let (folder, mut builder) = (parent.join("marshal-kernels"), DirBuilder::new());
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    match builder.recursive(true).create(&folder).and_then(|()| fs::metadata(&folder)) {
        Ok(found) if is_private(&found) => Ok(folder),
        Ok(_) => Err(format!("none, since other users can reach {}", folder.display())),
        Err(error) => Err(format!("none, since {} cannot be made: {error}", folder.display())),
    }
}

/// An entry is code that this process will run, so nobody else must be able to write it.
#[cfg(unix)]
fn is_private(file: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` has no preconditions.
    file.uid() == unsafe { libc::geteuid() } && file.mode() & 0o077 == 0
}

/// Always true, since a folder in the user's profile inherits the profile's access list.
#[cfg(not(unix))]
fn is_private(_: &Metadata) -> bool {
    true
}

fn name_of(key: u128) -> String {
    format!("{key:032x}{SUFFIX}")
}

/// An entry's checksum, or `None` if one of the files listed in `head` is missing.
fn checksum(key: u128, head: &str, code: &[u8]) -> Option<[u8; 16]> {
    let stamps: Option<Vec<_>> = head.split('\n').skip(1).map(|file| Stamp::of(file.as_ref())).collect();
    Some(key_of((key, head, stamps?, code)).to_le_bytes())
}

pub fn get(key: u128) -> Option<Binary> {
    let (mut file, mut bytes) = (File::open(folder().ok()?.join(name_of(key))).ok()?, Vec::new());
    file.metadata().ok().filter(|found| is_private(found) && found.len() <= MOST_BYTES)?;
    file.read_to_end(&mut bytes).ok()?;
    let (sum, rest) = bytes.split_first_chunk()?;
    let (head, code) = rest.split_at(memchr::memchr(0, rest)?);
    let (head, code) = (str::from_utf8(head).ok()?, &code[1..]);
    checksum(key, head, code).filter(|expected| expected == sum)?;
    // Marks the entry as used, since `trim` removes the least recently used first.
    _ = file.set_modified(SystemTime::now());
    Some(Binary { code: code.to_vec(), symbol: head.split('\n').next()?.to_owned() })
}

pub fn put(key: u128, Built { binary, depends_on }: &Built) {
    let files = depends_on.iter().map(|file| format!("\n{}", file.display()));
    let head = format!("{}{}", binary.symbol, String::from_iter(files));
    if let (Ok(folder), Some(sum)) = (folder(), checksum(key, &head, &binary.code)) {
        _ = write(&folder, key, &[&sum, head.as_bytes(), b"\0", &binary.code].concat());
        _ = trim(&folder);
    }
}

/// Writes an entry through a temporary file, so that other processes never see part of one.
fn write(folder: &Path, key: u128, bytes: &[u8]) -> io::Result<()> {
    let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(folder)?;
    file.write_all(bytes)?;
    file.persist(folder.join(name_of(key)))?;
    Ok(())
}

fn trim(folder: &Path) -> io::Result<()> {
    let ours =
        fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX));
    let mut entries: Vec<_> = ours.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
    entries.sort_by_key(|(file, _)| Reverse(file.modified().ok()));
    let mut bytes = 0;
    for (file, path) in entries {
        bytes += file.len();
        if bytes > MOST_BYTES {
            _ = fs::remove_file(path);
        }
    }
    Ok(())
}
