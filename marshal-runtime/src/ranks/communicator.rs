//! A value travels as its length, which is 0 if the sender has failed, and then its portable bytes in chunks.

use std::fmt;

use super::transport::{Chunk, Peer, Transport};
use crate::access::{DeviceDeep, OnDevice};
use crate::device::Device;
use crate::error::{Error, Result};
use crate::portable::Portable;

/// MPI counts a message's bytes in 31 bits, and a rank needs room for one chunk to discard a value.
const CHUNK_BYTES: usize = 32 << 20;

/// Sends values to other ranks, and receives theirs, over MPI or NCCL.
///
/// Every call returns when its messages are complete, and must meet the matching call on the other ranks.
/// Both sides finish their messages after an error too: a value that cannot be sent is an error on both, and
/// one that is of another type, or too large for the receiver, is an error there alone.
///
/// ```
/// # use marshal_runtime::{Communicator, DeviceDeep, OnDevice, Result};
/// /// Gives every rank the words of rank 0.
/// fn share(ranks: &mut Communicator, words: &[String]) -> Result<OnDevice<Vec<String>>> {
///     if ranks.rank() > 0 {
///         return ranks.receive_broadcast(0);
///     }
///     let dev = words.to_device(ranks.device())?;
///     ranks.broadcast(&dev)?;
///     Ok(dev)
/// }
/// ```
pub struct Communicator<'a> {
    transport: Box<dyn Transport + 'a>,
    /// Takes the chunks of a value that there is no room for.
    discarded: Portable<()>,
}

impl<'a> Communicator<'a> {
    pub(super) fn new(device: &Device, transport: impl Transport + 'a) -> Result<Self> {
        Ok(Self { transport: Box::new(transport), discarded: Portable::empty(device, CHUNK_BYTES)? })
    }

    /// The device that values arrive on.
    pub fn device(&self) -> &Device {
        self.discarded.device()
    }

    /// This process's number, from 0.
    pub fn rank(&self) -> usize {
        self.transport.rank()
    }

    /// The number of ranks.
    pub fn size(&self) -> usize {
        self.transport.size()
    }

    /// Sends `value`, as [`to_portable`](OnDevice::to_portable) gives it, to a rank that calls
    /// [`receive`](Self::receive).
    pub fn send<T: DeviceDeep>(&mut self, value: &OnDevice<T>, to: usize) -> Result<()> {
        let to = Peer::Rank(self.another(to)?);
        self.exchange::<T, ()>(Some((to, value)), None).map(drop)
    }

    /// The next value that rank `from` sends, checked as [`load`](OnDevice::load) checks one.
    pub fn receive<T: DeviceDeep>(&mut self, from: usize) -> Result<OnDevice<T>> {
        let peer = Peer::Rank(self.another(from)?);
        arrived(self.exchange::<(), T>(None, Some(peer))?, from)
    }

    /// Sends and receives at once, so that ranks in a ring do not all wait to send. Both ranks may be this one.
    pub fn send_receive<S: DeviceDeep, R: DeviceDeep>(
        &mut self,
        value: &OnDevice<S>,
        to: usize,
        from: usize,
    ) -> Result<OnDevice<R>> {
        let number = if to == from { Self::number } else { Self::another };
        let (to, peer) = (Peer::Rank(number(self, to)?), Peer::Rank(number(self, from)?));
        arrived(self.exchange(Some((to, value)), Some(peer))?, from)
    }

    /// Sends `value` to all other ranks, which call [`receive_broadcast`](Self::receive_broadcast).
    pub fn broadcast<T: DeviceDeep>(&mut self, value: &OnDevice<T>) -> Result<()> {
        self.exchange::<T, ()>(Some((Peer::Root(self.rank() as i32), value)), None).map(drop)
    }

    /// The value that rank `root` broadcasts.
    pub fn receive_broadcast<T: DeviceDeep>(&mut self, root: usize) -> Result<OnDevice<T>> {
        let peer = Peer::Root(self.another(root)?);
        arrived(self.exchange::<(), T>(None, Some(peer))?, root)
    }

    fn number(&self, rank: usize) -> Result<i32> {
        let missing =
            || Error::argument(format!("there is no rank {rank}: the communicator has {}", self.size()));
        (rank < self.size()).then_some(rank as i32).ok_or_else(missing)
    }

    fn another(&self, rank: usize) -> Result<i32> {
        if rank == self.rank() {
            return Err(Error::argument(format!(
                "rank {rank} would wait for itself; it can only `send_receive` both to and from itself"
            )));
        }
        self.number(rank)
    }

    /// `None` if nothing was to be received, or the sender has failed.
    fn exchange<S: DeviceDeep, R>(
        &mut self,
        outgoing: Option<(Peer, &OnDevice<S>)>,
        from: Option<Peer>,
    ) -> Result<Option<Portable<R>>> {
        let (to, value) = outgoing.unzip();
        let pack = |value: &OnDevice<S>| match value.device().is(self.device()) {
            true => value.to_portable(),
            false => {
                Err(Error::argument("the value is on another `Device` than the communicator; `copy_to` that"))
            }
        };
        let outbox = value.map(pack).transpose();
        let sent = outbox.as_ref().ok().and_then(Option::as_ref);
        let sent_len = sent.map_or(0, Portable::len);
        let received_len = self.transport.exchange_lengths(to.map(|to| (to, sent_len)), from)?;
        let inbox = (received_len > 0).then(|| Portable::empty(self.device(), received_len)).transpose();

        let mut outcome = Ok(());
        for start in (0..sent_len.max(received_len)).step_by(CHUNK_BYTES) {
            let part = |len: usize| (start < len).then(|| start..len.min(start + CHUNK_BYTES));
            let outgoing = sent.zip(part(sent_len)).map(|(sent, bytes)| Chunk { store: &sent.store, bytes });
            let incoming = part(received_len).map(|bytes| match &inbox {
                Ok(Some(inbox)) => Chunk { store: &inbox.store, bytes },
                _ => Chunk { store: &self.discarded.store, bytes: 0..bytes.len() },
            });
            outcome = outcome.and(self.transport.exchange(to.zip(outgoing), from.zip(incoming)));
        }
        outbox.and(outcome).and(inbox)
    }
}

fn arrived<T: DeviceDeep>(inbox: Option<Portable<T>>, from: usize) -> Result<OnDevice<T>> {
    let failed = || Error::Communication {
        reason: format!("rank {from} could not send its value; its own error says why"),
    };
    OnDevice::from_portable(&inbox.ok_or_else(failed)?).map_err(|error| match error {
        Error::InvalidSavedValue { reason } => Error::load(format!("as it came from rank {from}, {reason}")),
        error => error,
    })
}

impl fmt::Debug for Communicator<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Communicator(rank {} of {}, on {})", self.rank(), self.size(), self.device())
    }
}
