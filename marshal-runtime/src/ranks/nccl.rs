//! Messages over NCCL, from one GPU's memory to another's.

use cudarc::nccl::result::NcclError;
use cudarc::nccl::{Comm, group_end, group_start};

use super::Communicator;
use super::transport::{Chunk, Peer, Transport};
use crate::access::{CudaMut, CudaRef, Place};
use crate::backend::cuda::failed;
use crate::backend::cuda::wait::beside_kept_error;
use crate::device::Device;
use crate::error::{Error, Result};
use crate::layout::WORD;
use crate::portable::Portable;

impl<'a> Communicator<'a> {
    /// Over NCCL, whose `comm` is on the GPU of `device`. Its calls wait, so they cannot be in a group, and each
    /// rank needs a thread of its own.
    pub fn nccl(device: &Device, comm: &'a Comm) -> Result<Self> {
        if device.gpu_stream("NCCL")?.context().cu_ctx() != comm.context().cu_ctx() {
            return Err(Error::argument(
                "the communicator is of another context than the device; make it on `device.stream()`",
            ));
        }
        Self::new(device, Nccl { comm, lengths: Portable::empty(device, 2 * WORD)? })
    }
}

struct Nccl<'a> {
    comm: &'a Comm,
    /// The outgoing and the incoming length. A full card must still be able to say that it has failed.
    lengths: Portable<()>,
}

fn lend<'a>((peer, Chunk { store, bytes }): (Peer, Chunk<'a>)) -> Result<(Peer, CudaMut<'a, u8>)> {
    Ok((peer, CudaMut::new(CudaRef::new(&Place::of_bytes(store, bytes)?)?)))
}

impl Transport for Nccl<'_> {
    fn rank(&self) -> usize {
        self.comm.rank()
    }

    fn size(&self) -> usize {
        self.comm.world_size()
    }

    fn exchange_lengths(&mut self, outgoing: Option<(Peer, usize)>, from: Option<Peer>) -> Result<usize> {
        let ((to, len), store) = (outgoing.unzip(), &self.lengths.store);
        store.device.ring.send_bytes(store.for_transfer()?, bytemuck::bytes_of(&[len.unwrap_or(0), 0]))?;
        let word = |start| Some(Chunk { store, bytes: start..start + WORD });
        beside_kept_error(self.comm.context(), || {
            exchange(self.comm, to.zip(word(0)), from.zip(word(WORD)))
        })?;
        Ok(bytemuck::pod_read_unaligned(&self.lengths.to_bytes()?[WORD..]))
    }

    fn exchange(&mut self, outgoing: Option<(Peer, Chunk)>, incoming: Option<(Peer, Chunk)>) -> Result<()> {
        beside_kept_error(self.comm.context(), || exchange(self.comm, outgoing, incoming))
    }
}

fn exchange(comm: &Comm, outgoing: Option<(Peer, Chunk)>, incoming: Option<(Peer, Chunk)>) -> Result<()> {
    let (mut outgoing, mut incoming) = (outgoing.map(lend).transpose()?, incoming.map(lend).transpose()?);
    let grouped = group_start().and_then(|_| {
        let sent = outgoing.iter_mut().try_for_each(|(peer, bytes)| match *peer {
            Peer::Rank(to) => comm.send(bytes, to),
            Peer::Root(root) => comm.broadcast_in_place(bytes, root).map(drop),
        });
        let received = incoming.iter_mut().try_for_each(|(peer, bytes)| match *peer {
            Peer::Rank(from) => comm.recv(bytes, from).map(drop),
            Peer::Root(root) => comm.broadcast_in_place(bytes, root).map(drop),
        });
        sent.and(received).and(group_end())
    });
    // A group starts only at its end, after cudarc has recorded the loans' events.
    let finished = comm.stream().synchronize().map_err(failed("waiting for NCCL"));
    grouped
        .map_err(|NcclError(code)| Error::Communication { reason: format!("NCCL failed with {code:?}") })?;
    finished
}
