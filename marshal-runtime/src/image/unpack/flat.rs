//! Decodes pointer-free values outside a read.

use super::{Placeholders, ReadContext, Reader};
use crate::image::{Element, Source, as_bytes_mut};
use crate::layout::Bounds;
use crate::workers::WorkerPool;

/// The pointer-free value in `bytes`, or why they are not one.
#[inline]
pub fn unpack_flat<T: Element>(bytes: &[u8]) -> Result<T, String> {
    let mut value = Placeholders::new().value::<T>();
    if let Ok(memory) = as_bytes_mut(std::slice::from_mut(&mut value)) {
        memory.copy_from_slice(bytes);
        return Ok(value);
    }
    let (bounds, workers) = (Bounds::default(), WorkerPool::new(1));
    let outcome = {
        let context = ReadContext::new(&bounds, &bounds, &workers);
        T::marshal_unpack(&mut value, &Source::new(bytes), &mut Reader::new(&context, Default::default()))
    };
    outcome.map_err(|_| "a field that its length depends on holds an invalid value")?;
    Ok(value)
}

/// The index of the first of the pointer-free elements in `bytes` that `is_wanted`.
pub fn find_flat<T: Element>(bytes: &[u8], is_wanted: impl Fn(&T) -> bool) -> Result<Option<usize>, String> {
    if const { T::MARSHAL_PACKS_AS_IS } {
        let mut value = [Placeholders::new().value::<T>()];
        let is_found = |bytes| {
            as_bytes_mut(&mut value).ok().expect("it packs as it is").copy_from_slice(bytes);
            is_wanted(&value[0])
        };
        return Ok(bytes.chunks_exact(T::MARSHAL_TYPE.size).position(is_found));
    }
    let (bounds, workers) = (Bounds::default(), WorkerPool::new(1));
    let context = ReadContext::new(&bounds, &bounds, &workers);
    let mut reader = Reader::new(&context, Default::default());
    let mut value = reader.placeholders.value::<T>();
    for (index, bytes) in bytes.chunks_exact(T::MARSHAL_TYPE.size).enumerate() {
        reader
            .unpack_now(&mut value, &Source::new(bytes))
            .map_err(|_| "an element before its terminator holds an invalid value")?;
        if is_wanted(&value) {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
