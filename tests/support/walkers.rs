//! Holds the card's walker to the host's.

use marshal_runtime::{Device, DeviceDeep, OnDevice, Placement, Result};

use super::{device, traffic};

/// Few blocks of one warp, so that small values meet every step of a scan.
pub const SMALL_GRID: Option<(usize, usize)> = Some((3, 32));

/// The image, with each word that is one of its own addresses made relative and marked.
fn relative<T>(dev: OnDevice<T>) -> Result<Vec<u8>> {
    let (base, mut image) = dev.image()?;
    let addresses = base..base + image.len();
    for word in image.as_chunks_mut().0 {
        if addresses.contains(&usize::from_le_bytes(*word)) {
            *word = (!(usize::from_le_bytes(*word) - base)).to_le_bytes();
        }
    }
    Ok(image)
}

/// Checks that a clone, a report and the portable bytes are the same, or fail alike, with either walker.
/// The result tells which of the three the card did without the host.
#[track_caller]
pub fn agree<T: DeviceDeep>(dev: &mut OnDevice<T>, grid: Option<(usize, usize)>, case: &str) -> [bool; 3] {
    let [(host, _), (card, is_alone)] = [None, grid].map(|grid| {
        dev.set_card_walker(grid);
        let (mut clone, mut report, mut portable) = (None, None, None);
        let downloads = [
            traffic(dev.device(), || clone = Some(dev.try_clone())),
            traffic(dev.device(), || report = Some(dev.report())),
            traffic(dev.device(), || portable = Some(dev.to_portable())),
        ];
        let outcomes = [
            clone.unwrap().and_then(relative),
            report.unwrap().map(|report| report.to_string().into_bytes()),
            portable.unwrap().and_then(|portable| portable.to_bytes()),
        ];
        (
            outcomes.map(|outcome| outcome.map_err(|error| error.to_string())),
            downloads.map(|(_, down)| down == 0),
        )
    });
    for (job, (host, card)) in ["clone", "report", "portable"].into_iter().zip(host.iter().zip(&card)) {
        let first = host.iter().flatten().zip(card.iter().flatten()).position(|(host, card)| host != card);
        let lens = [host, card].map(|outcome| outcome.as_ref().map(Vec::len));
        assert!(host == card, "{case}: the {job}s differ at {first:?}; host and card give {lens:?}");
    }
    is_alone
}

/// Each walker with each placement.
pub fn devices() -> impl Iterator<Item = Device> {
    [Placement::Single, Placement::Separate].into_iter().flat_map(|placement| {
        [None, SMALL_GRID].map(|grid| device().with_placement(placement).with_card_walker(grid))
    })
}

pub fn saved<T: DeviceDeep>(dev: &OnDevice<T>) -> Vec<u8> {
    let mut bytes = Vec::new();
    dev.save(&mut bytes).unwrap();
    bytes
}
