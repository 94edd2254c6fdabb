//! An image's bytes, wherever they come from: the device, a cache, or a batch of edits that is not made yet.

use crate::error::Result;
use crate::image::unstaged;
use crate::layout::{Bounds, Region, Span};

pub trait ImageBytes {
    fn bounds(&self) -> &Bounds;

    fn read(&self, at: usize, into: &mut [u8]) -> Result<()>;

    /// The bytes of `region`, as its spans lay them out.
    fn staged(&self, region: &Region) -> Result<Vec<u8>> {
        let (mut bytes, mut outcome) = (vec![0; region.bytes()], Ok(()));
        // It goes on after an error, so that a cache learns of all that is missing.
        for line in region.spans(0).into_iter().flat_map(Span::lines) {
            outcome = outcome.and(self.read(line.image, &mut bytes[line.host..line.host_end()]));
        }
        outcome.map(|()| bytes)
    }

    fn records(&self, region: &Region) -> Result<Vec<u8>> {
        Ok(unstaged(region, &self.staged(region)?))
    }
}
