//! Writes a portable value to any writer, and reads one from any reader.

use std::io::{self, Read, Write};

use super::bundle;
use super::convert::Bytes;
use super::header::{HEADER_BYTES, Header, cut_short};
use super::in_memory;
use crate::access::{DeviceDeep, OnDevice};
use crate::backend::{ALIGN, Allocation};
use crate::device::Device;
use crate::error::{Error, Result};

/// A header can claim any length, so memory is taken in steps of this factor, as the bytes arrive.
const GROWTH: usize = 4;
const FIRST_BYTES: usize = 4 << 20;

const SAVING: &str = "saving a value";
const LOADING: &str = "loading a value";

impl<T: DeviceDeep> OnDevice<T> {
    /// Writes what is reachable, scratch arrays included, as the bytes of a [`Portable`](crate::Portable).
    ///
    /// Nothing is written unless the value passes the checks of [`load`](Self::load). A
    /// [`DevicePointer`](crate::DevicePointer) that is not null is an error. It does not flush `writer`.
    ///
    /// ```
    /// # use marshal_runtime::{Device, DeviceDeep, OnDevice};
    /// let (device, mut file) = (Device::auto()?, Vec::new());
    /// vec![String::from("kept")].to_device(&device)?.save(&mut file)?;
    /// let dev = OnDevice::<Vec<String>>::load(&device, &mut &file[..])?;
    /// assert_eq!(Vec::from_device(&dev)?, ["kept"]);
    /// # Ok::<(), marshal_runtime::Error>(())
    /// ```
    pub fn save<W: Write + ?Sized>(&self, writer: &mut W) -> Result<()> {
        let _span = span!("save");
        let ring = &self.device().ring;
        match bundle::pack(&self.store)? {
            Bytes::OnHost(bytes) => writer.write_all(&bytes).map_err(Error::system(SAVING)),
            Bytes::OnDevice(memory) => in_memory::write(writer, ring, &memory).unwrap_or_else(|| {
                ring.stream_out(&memory, |bytes| writer.write_all(bytes).map_err(Error::system(SAVING)))
            }),
        }
    }

    /// Reads one value that [`save`](Self::save) has written, and nothing after it. No `T` is built on the host.
    ///
    /// Every pointer, length, tag, `bool`, `char` and string is checked. What is cut short, damaged, of a newer
    /// format or of another type is an [`Error::InvalidSavedValue`] that says which.
    pub fn load<R: Read + ?Sized>(device: &Device, reader: &mut R) -> Result<Self> {
        let _span = span!("load_value");
        device.refuse_capture()?;
        let mut bytes = Vec::new();
        read_up_to(reader, HEADER_BYTES, &mut bytes)?;
        let header = Header::parse::<T>(&bytes)?;
        let bytes = if header.len < device.card.least_bytes {
            read_up_to(reader, header.len, &mut bytes)?;
            if bytes.len() < header.len {
                return Err(cut_short(header.len));
            }
            Bytes::OnHost(bytes)
        } else {
            Bytes::OnDevice(receive(device, reader, header.len)?)
        };
        bundle::unpack(device, T::MARSHAL_TYPE, &header, bytes).map(Self::new)
    }
}

/// Extends `bytes` to `len`, or as far as the reader goes.
fn read_up_to(reader: &mut (impl Read + ?Sized), len: usize, bytes: &mut Vec<u8>) -> Result<()> {
    Read::take(reader, (len - bytes.len()) as u64)
        .read_to_end(bytes)
        .map(drop)
        .map_err(Error::system(LOADING))
}

/// Puts what follows the header at its place in `len` bytes of device memory.
fn receive(device: &Device, reader: &mut (impl Read + ?Sized), len: usize) -> Result<Allocation> {
    if let Some(reader) = in_memory::reader(reader) {
        let all = reader.fill_buf().map_err(Error::system(LOADING))?;
        let rest = all.get(..len - HEADER_BYTES).ok_or_else(|| cut_short(len))?;
        let memory = Allocation::new(&device.backend, len, ALIGN)?;
        device.ring.send_bytes(&memory.part(HEADER_BYTES..len), rest)?;
        reader.consume(len - HEADER_BYTES);
        return Ok(memory);
    }
    let steps = std::iter::successors(Some(len), |&bytes| (bytes > FIRST_BYTES).then_some(bytes / GROWTH));
    let (mut memory, mut received) = (None, HEADER_BYTES);
    for bytes in steps.collect::<Vec<_>>().into_iter().rev() {
        let larger = Allocation::new(&device.backend, bytes, ALIGN)?;
        larger.fill(0..received, memory.take().as_ref())?;
        device.ring.stream_in(&larger.part(received..bytes), |buffer| {
            reader.read_exact(buffer).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => cut_short(len),
                _ => Error::system(LOADING)(error),
            })
        })?;
        (memory, received) = (Some(larger), bytes);
    }
    Ok(memory.expect("there is a step for the whole"))
}
