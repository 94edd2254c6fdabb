//! Messages over MPI: through the host, or from device memory if the library is CUDA-aware.

#![allow(unsafe_code)]

use std::ptr;

use mpi::datatype::{DynBuffer, DynBufferMut};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator as _, Destination, Equivalence, Root, Source};
use mpi::{Count, point_to_point};

use super::Communicator;
use super::transport::{Chunk, Peer, Transport};
use crate::backend::Allocation;
use crate::device::Device;
use crate::error::Result;

impl<'a> Communicator<'a> {
    /// Over any MPI library, with the bytes going through the host. Every rank of `ranks` must call this, since
    /// it makes a duplicate, on which marshal's messages cannot meet the program's own.
    ///
    /// ```no_run
    /// # use marshal_runtime::{Communicator, Device, mpi};
    /// let universe = mpi::initialize().expect("nothing else has started MPI");
    /// let world = universe.world();
    /// let ranks = Communicator::mpi(&Device::auto()?, &world)?;
    /// println!("this is rank {}", ranks.rank());
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn mpi(device: &Device, ranks: &'a SimpleCommunicator) -> Result<Self> {
        Self::new(device, Mpi { ranks: ranks.duplicate(), staging: Some(Default::default()) })
    }

    /// As [`mpi`](Self::mpi), but the library is given device addresses. Ranks need not all choose the same.
    ///
    /// # Safety
    ///
    /// The MPI library is CUDA-aware, and takes the memory of `device`. Some take none from a pool, and need
    /// [`Device::with_plain_allocation`].
    pub unsafe fn cuda_aware_mpi(device: &Device, ranks: &'a SimpleCommunicator) -> Result<Self> {
        Self::new(device, Mpi { ranks: ranks.duplicate(), staging: None })
    }
}

struct Mpi {
    ranks: SimpleCommunicator,
    /// The host's copies of the outgoing and the incoming chunk.
    staging: Option<[Vec<u8>; 2]>,
}

/// The address and length of a message.
type Bytes = (usize, usize);

fn bytes_of(buffer: &mut [u8]) -> Bytes {
    (buffer.as_mut_ptr().expose_provenance(), buffer.len())
}

fn memory_of(chunk: &Chunk) -> Allocation {
    chunk.store.memory.part(chunk.bytes.clone())
}

/// # Safety
///
/// The library can reach both messages' bytes, which nothing else uses meanwhile.
unsafe fn exchange(
    ranks: &SimpleCommunicator,
    outgoing: Option<(Peer, Bytes)>,
    incoming: Option<(Peer, Bytes)>,
) {
    // SAFETY: the caller vouches for the bytes.
    let writable = |(address, len): Bytes| unsafe {
        DynBufferMut::from_raw(
            ptr::with_exposed_provenance_mut::<u8>(address),
            len as Count,
            u8::equivalent_datatype(),
        )
    };
    let readable = |bytes| -> DynBuffer { writable(bytes).downgrade() };
    let process = |rank| ranks.process_at_rank(rank);
    match (outgoing, incoming) {
        (Some((Peer::Root(root), bytes)), _) | (_, Some((Peer::Root(root), bytes))) => {
            process(root).broadcast_into(&mut writable(bytes))
        }
        (Some((Peer::Rank(to), sent)), Some((Peer::Rank(from), received))) => {
            point_to_point::send_receive_into(
                &readable(sent),
                &process(to),
                &mut writable(received),
                &process(from),
            );
        }
        (Some((Peer::Rank(to), sent)), None) => process(to).send(&readable(sent)),
        (None, Some((Peer::Rank(from), received))) => _ = process(from).receive_into(&mut writable(received)),
        (None, None) => {}
    }
}

impl Transport for Mpi {
    fn rank(&self) -> usize {
        self.ranks.rank() as usize
    }

    fn size(&self) -> usize {
        self.ranks.size() as usize
    }

    fn exchange_lengths(&mut self, outgoing: Option<(Peer, usize)>, from: Option<Peer>) -> Result<usize> {
        let (to, len) = outgoing.unzip();
        let (mut sent, mut received) = (len.unwrap_or(0).to_le_bytes(), [0; 8]);
        // SAFETY: both are this function's own.
        unsafe {
            exchange(&self.ranks, to.zip(Some(bytes_of(&mut sent))), from.zip(Some(bytes_of(&mut received))))
        };
        Ok(usize::from_le_bytes(received))
    }

    fn exchange(&mut self, outgoing: Option<(Peer, Chunk)>, incoming: Option<(Peer, Chunk)>) -> Result<()> {
        let ((to, outgoing), (from, incoming)) = (outgoing.unzip(), incoming.unzip());
        let Some([sent, received]) = &mut self.staging else {
            // MPI knows nothing of streams.
            let ready =
                outgoing.iter().chain(&incoming).try_for_each(|chunk| chunk.store.device.synchronize());
            let in_place = |chunk: Chunk| (memory_of(&chunk).bounds().base, chunk.bytes.len());
            // SAFETY: the user has said that the library takes this memory, and the device is done with it.
            unsafe {
                exchange(&self.ranks, to.zip(outgoing.map(in_place)), from.zip(incoming.map(in_place)))
            };
            return ready;
        };
        let fetched = outgoing.map_or(Ok(()), |chunk| {
            sent.resize(chunk.bytes.len(), 0);
            chunk.store.device.ring.fetch_into(&memory_of(&chunk), sent, <[u8]>::copy_from_slice)
        });
        if fetched.is_err() {
            // The message goes all the same, and must not pass for an earlier value that is still in the buffer.
            sent.fill(0);
        }
        incoming.iter().for_each(|chunk| received.resize(chunk.bytes.len(), 0));
        // SAFETY: both are borrowed from `self`.
        unsafe { exchange(&self.ranks, to.zip(Some(bytes_of(sent))), from.zip(Some(bytes_of(received)))) };
        fetched.and(
            incoming.map_or(Ok(()), |chunk| chunk.store.device.ring.send_bytes(&memory_of(&chunk), received)),
        )
    }
}
