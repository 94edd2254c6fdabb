//! What MPI and NCCL each do for a `Communicator`.

use std::ops::Range;

use crate::access::Store;
use crate::error::Result;

/// Where a message goes, or where it comes from.
#[derive(Clone, Copy)]
pub enum Peer {
    Rank(i32),
    /// The message is a broadcast from this rank.
    Root(i32),
}

/// One message's bytes on a device.
pub struct Chunk<'a> {
    pub store: &'a Store,
    pub bytes: Range<usize>,
}

/// Each call sends a message, receives one, or does both at once, and returns when they are complete.
/// A broadcast is never one of two.
pub trait Transport {
    fn rank(&self) -> usize;

    fn size(&self) -> usize;

    /// The result is the number that was received, or else 0.
    fn exchange_lengths(&mut self, outgoing: Option<(Peer, usize)>, from: Option<Peer>) -> Result<usize>;

    /// The messages go even if the device fails, where that is possible, so that the peers do not wait for ever.
    fn exchange(&mut self, outgoing: Option<(Peer, Chunk)>, incoming: Option<(Peer, Chunk)>) -> Result<()>;
}
