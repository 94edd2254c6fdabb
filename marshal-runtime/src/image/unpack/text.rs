//! Reads strings, which are checked and assigned whole.

use super::{Read, Reader};
use crate::error::BoxedResult;
use crate::image::Source;
use crate::image::tuning::{prefetch, short};
use crate::layout::Type;

/// A string type that read-back can overwrite.
pub trait Text: Send {
    fn assign(&mut self, text: &str);

    #[inline(always)]
    fn as_string(&mut self) -> Option<&mut String> {
        None
    }
}

impl<'v> Reader<'v, '_> {
    #[inline(always)]
    pub fn follow_text(&mut self, source: &Source, text: &'v mut (impl Text + 'v)) -> BoxedResult {
        let region = self.locate(source, Type::BYTE, source.word(1), None)?;
        match self.fetched(&region).or((region.len == 0).then_some(&[])) {
            Some(bytes) => self.text(source, bytes, text),
            None => self.enqueue(source, Read::text(region, text, self.path_to(source)), false),
        }
    }

    #[inline(always)]
    pub(super) fn text(
        &mut self,
        source: &Source,
        bytes: &[u8],
        text: &mut (impl Text + ?Sized),
    ) -> BoxedResult {
        if let Some(string) = text.as_string() {
            prefetch::buffer(bytes);
            // An unchanged length is the common case, and gets code of its own.
            let is_assigned = if string.len() == bytes.len() {
                short::assign(string, bytes)
            } else {
                self.assign_resized(string, bytes)
            };
            if is_assigned {
                prefetch::value(string.as_str());
                return Ok(());
            }
        }
        let checked = str::from_utf8(bytes)
            .map_err(|error| self.refuse(source, format!("it is not UTF-8 ({error})")))?;
        text.assign(checked);
        Ok(())
    }

    /// As [`short::assign`], for a string of another length.
    #[inline(always)]
    fn assign_resized(&mut self, string: &mut String, bytes: &[u8]) -> bool {
        let is_placeholder = string.capacity() == 0;
        if !is_placeholder {
            self.trade(string, bytes.len());
        }
        let is_assigned = short::assign(string, bytes);
        if is_placeholder {
            prefetch::earlier_blocks(string.as_str());
        }
        is_assigned
    }

    /// If `string` is full or too short for `len` bytes, empties it and swaps its memory with the `Recycler`.
    #[inline(always)]
    fn trade(&mut self, string: &mut String, len: usize) {
        let is_traded = string.len() == string.capacity() || len > string.capacity();
        if is_traded && !self.placeholders.recycler.trade_text(string, len) && len > string.capacity() {
            self.inherit_recycler();
            // If the host is out of memory, assigning the text finds that out too.
            _ = self.placeholders.recycler.reserve_text(string, len);
        }
    }
}
