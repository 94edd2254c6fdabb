//! Turns fetched bytes into values, trusting none of them.
//!
//! A pointer whose target has been fetched is followed at once. Any other becomes a
//! [`Pending`] read for the next wave, so unmoved pointers are fast and moved ones still right.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use super::blank;
use super::element::{Element, Source, as_bytes_mut};
use super::map::Bounds;
use super::pending::Pending;
use super::prefetch;
use super::transpose::unstaged;
use crate::error::{Error, FieldPath, Step, Walk};
use crate::layout::{Form, Region, Type};

/// Bounds the recursion.
const DEPTH: usize = 32;
/// A reader tells the audit of what it has followed in steps of this size.
const REPORT_BYTES: usize = 256 << 10;

/// What the readers of one value share: the means to stop on a cycle.
pub struct Audit {
    bounds: Bounds,
    threads: usize,
    followed: AtomicUsize,
    /// Targets reached by pointing backwards, which every cycle must do and an upload rarely does.
    backward: Mutex<HashSet<usize>>,
}

impl Audit {
    pub fn new(bounds: Bounds, threads: usize) -> Self {
        Self { bounds, threads, followed: AtomicUsize::new(0), backward: Mutex::default() }
    }

    /// Shared targets come back as copies, so without a limit a small image could fill the host.
    fn allowance(&self) -> usize {
        4 * self.bounds.size + (1 << 20)
    }
}

/// Fetched bytes, and where in the image they are from.
#[derive(Clone, Copy, Default)]
pub struct Window<'w> {
    pub at: usize,
    pub bytes: &'w [u8],
}

impl<'w> Window<'w> {
    #[inline(always)]
    pub fn get(&self, range: Range<usize>) -> Option<&'w [u8]> {
        self.bytes.get(range.start.checked_sub(self.at)?..range.end - self.at)
    }
}

/// A string type that read-back can overwrite.
pub trait Text: Send {
    fn assign(&mut self, text: &str);
}

pub struct Reader<'v, 'w> {
    audit: &'w Audit,
    /// The bytes in which pointers are followed.
    windows: [Window<'w>; 2],
    /// The path and position of the elements being read.
    path: FieldPath,
    position: usize,
    depth: usize,
    unreported: usize,
    /// Reads that are in the windows, but were too deep to make at once.
    too_deep: Vec<Pending<'v>>,
    missed: Vec<Pending<'v>>,
}

impl<'v, 'w> Reader<'v, 'w> {
    pub fn new(audit: &'w Audit, windows: [Window<'w>; 2]) -> Self {
        let (path, too_deep, missed) = Default::default();
        Self { audit, windows, path, position: 0, depth: 0, unreported: 0, too_deep, missed }
    }

    /// Makes a read from its fetched bytes, and all that follow from it within the windows.
    pub fn complete(&mut self, mut pending: Pending<'v>, mut bytes: &'w [u8]) -> Walk {
        loop {
            (self.path, self.position) = (pending.path, pending.region.start());
            pending.target.fill(&pending.region, bytes, pending.index, self)?;
            let Some(next) = self.too_deep.pop() else { return Ok(()) };
            bytes = self.fetched(&next.region).expect("it was in a window when it was put off");
            pending = next;
        }
    }

    /// The reads that are left for the next wave.
    pub fn finish(mut self) -> Walk<Vec<Pending<'v>>> {
        self.report(&Source::new(&[]))?;
        Ok(self.missed)
    }

    #[cold]
    pub fn refuse(&self, source: &Source, reason: impl Into<String>) -> Box<Error> {
        Error::data(&self.path.along(&source.trail), reason).into()
    }

    /// Checks the pointer in `source`. Nothing may be allocated for its target before this.
    #[inline(always)]
    pub fn locate(
        &mut self,
        source: &Source,
        ty: &'static Type,
        len: usize,
        stride: Option<usize>,
    ) -> Walk<Region> {
        let region = self.audit.bounds.locate(ty, source.word(0), len, stride);
        let region = region.map_err(|reason| self.refuse(source, reason))?;
        if !ty.flat && len > 0 && region.start() <= self.position {
            self.note_backward(source, region.start())?;
        }
        self.unreported += region.bytes();
        if self.unreported >= REPORT_BYTES {
            self.report(source)?;
        }
        Ok(region)
    }

    fn note_backward(&self, source: &Source, target: usize) -> Walk {
        if self.audit.backward.lock().insert(target) {
            return Ok(());
        }
        Err(self
            .refuse(source, "its target was reached before: the pointers form a cycle or share a subtree"))
    }

    fn report(&mut self, source: &Source) -> Walk {
        let bytes = std::mem::take(&mut self.unreported);
        if self.audit.followed.fetch_add(bytes, Ordering::Relaxed) + bytes <= self.audit.allowance() {
            return Ok(());
        }
        Err(self.refuse(
            source,
            "pointers share their targets so often that the copy would be over four times the value",
        ))
    }

    #[inline(always)]
    pub fn resize<T: Element>(&self, source: &Source, items: &mut Vec<T>, len: usize) -> Walk {
        blank::resize(items, len, self.audit.threads).map_err(|reason| self.refuse(source, reason))
    }

    #[inline(always)]
    pub fn create<T>(&self, source: &Source, make: impl FnMut(u32) -> Option<T>) -> Walk<T> {
        blank::shallowest(make).ok_or_else(|| self.refuse(source, blank::IMPOSSIBLE))
    }

    #[inline(always)]
    fn fetched(&self, region: &Region) -> Option<&'w [u8]> {
        self.windows[0].get(region.hull()).or_else(|| self.windows[1].get(region.hull()))
    }

    /// Fills `items`, which are as many as `region` has, now or in a later wave.
    #[inline]
    pub fn follow<T: Element>(
        &mut self,
        source: &Source,
        region: Region,
        items: &'v mut [T],
        form: Form,
    ) -> Walk {
        if region.bytes() == 0 {
            return Ok(());
        }
        let index = (form != Form::One).then_some(0);
        let bytes = self.fetched(&region);
        match bytes {
            Some(bytes) if T::DEVICE_TYPE.flat => self.elements(source, &region, bytes, items, index),
            Some(bytes) if self.depth < DEPTH => {
                let outer = std::mem::replace(&mut self.position, region.start());
                self.depth += 1;
                self.elements(source, &region, bytes, items, index)?;
                self.depth -= 1;
                self.position = outer;
                Ok(())
            }
            _ => {
                let pending = Pending::elements(region, items, form, self.path.along(&source.trail));
                if bytes.is_some() { &mut self.too_deep } else { &mut self.missed }.push(pending);
                Ok(())
            }
        }
    }

    #[inline]
    pub fn follow_text(&mut self, source: &Source, text: &'v mut (impl Text + 'v)) -> Walk {
        let region = self.locate(source, Type::BYTE, source.word(1), None)?;
        match self.fetched(&region).or((region.len == 0).then_some(&[])) {
            Some(bytes) => self.text(source, bytes, text),
            None => {
                self.missed.push(Pending::text(region, text, self.path.along(&source.trail)));
                Ok(())
            }
        }
    }

    #[inline]
    pub(super) fn text(&self, source: &Source, bytes: &[u8], text: &mut (impl Text + ?Sized)) -> Walk {
        let checked = str::from_utf8(bytes)
            .map_err(|error| self.refuse(source, format!("it is not UTF-8 ({error})")))?;
        text.assign(checked);
        Ok(())
    }

    /// Unpacks `bytes`, which are `region` as an array or a table. Paths count from `index`.
    #[inline(always)]
    pub(super) fn elements<T: Element>(
        &mut self,
        pointer: &Source,
        region: &Region,
        bytes: &[u8],
        items: &'v mut [T],
        index: Option<usize>,
    ) -> Walk {
        let size = T::DEVICE_TYPE.size;
        let records;
        let bytes = if region.is_transposed() {
            records = unstaged(region, bytes);
            &records
        } else {
            bytes
        };
        match as_bytes_mut(items) {
            Ok(memory) => memory.copy_from_slice(bytes),
            Err(items) => {
                for (row, (item, bytes)) in items.iter_mut().zip(bytes.chunks_exact(size)).enumerate() {
                    prefetch::value(item);
                    prefetch::buffer(bytes);
                    let trail = pointer.trail.then(index.map(|first| Step::Index(first + row)));
                    T::unpack(item, &Source { bytes, trail }, self)?;
                }
            }
        }
        Ok(())
    }
}

/// The pointer-free value in `bytes`, or why they are not one.
#[inline]
pub fn unpack_flat<T: Element>(bytes: &[u8]) -> Result<T, String> {
    let mut value = blank::shallowest(T::blank).ok_or(blank::IMPOSSIBLE)?;
    if let Ok(memory) = as_bytes_mut(std::slice::from_mut(&mut value)) {
        memory.copy_from_slice(bytes);
        return Ok(value);
    }
    let audit = Audit::new(Bounds { base: 0, size: 0 }, 1);
    let outcome = T::unpack(&mut value, &Source::new(bytes), &mut Reader::new(&audit, Default::default()));
    outcome.map_err(|_| "a field that its length depends on holds an invalid value")?;
    Ok(value)
}
