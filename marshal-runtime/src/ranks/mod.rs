//! Sends values between the ranks of MPI or NCCL.

mod communicator;
#[cfg(feature = "mpi")]
mod mpi;
#[cfg(feature = "nccl")]
mod nccl;
mod transport;

pub use communicator::Communicator;
