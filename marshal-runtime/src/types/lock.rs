//! `Mutex<T>` and `RwLock<T>`, as what they hold.

use std::mem::MaybeUninit;
use std::ops::Deref;
use std::sync::{Mutex, PoisonError, RwLock, TryLockError, TryLockResult};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::BoxedResult;
use crate::image::pack::Lock;
use crate::image::unpack::placeholder::moving;
use crate::image::unpack::{DropStack, Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::Type;

/// An upload takes locks in an order that the program does not know, and the caller may hold one, so it must not block.
const PATIENCE: Duration = Duration::from_secs(1);
const PAUSE: Duration = Duration::from_micros(20);

fn patiently<G>(attempt: impl Fn() -> TryLockResult<G>) -> Result<G, String> {
    let mut start = None;
    loop {
        match attempt() {
            Ok(guard) => return Ok(guard),
            Err(TryLockError::Poisoned(_)) => return Err("its lock is poisoned".to_owned()),
            Err(TryLockError::WouldBlock) if start.get_or_insert_with(Instant::now).elapsed() > PATIENCE => {
                return Err(
                    "its lock has been held for over a second; drop the guard before the upload".to_owned()
                );
            }
            Err(TryLockError::WouldBlock) => thread::sleep(PAUSE),
        }
    }
}

macro_rules! lock {
    ($lock:ident, $attempt:ident) => {
        // SAFETY: std's guards point to a field of their lock, and keep writers out.
        unsafe impl<T: Element> Lock for $lock<T> {
            type Value = T;

            fn acquire(&self) -> Result<impl Deref<Target = T>, String> {
                patiently(|| self.$attempt())
            }
        }

        // SAFETY: both constants are false, and `marshal_placeholder` writes a lock. It is flat only if `T` is, and only
        // `T::marshal_unpack` can leave a borrow with the reader.
        unsafe impl<T: Element> Element for $lock<T> {
            const MARSHAL_TYPE: &'static Type = &T::MARSHAL_TYPE.locked().moved_as::<Self>();

            type MarshalShape = T::MarshalShape;
            type DevicePath = T::DevicePath;
            type MarshalColumns = T::MarshalColumns;

            #[inline]
            fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
                sink.locked(slot, this)
            }

            #[inline]
            fn marshal_unpack<'v>(
                this: &'v mut Self,
                source: &Source,
                reader: &mut Reader<'v, '_>,
            ) -> BoxedResult {
                T::marshal_unpack(this.get_mut().unwrap_or_else(PoisonError::into_inner), source, reader)
            }

            fn marshal_placeholder(place: &mut MaybeUninit<Self>, placeholders: &mut Placeholders) {
                moving::<T, _>(|| _ = place.write(Self::new(placeholders.value())));
            }

            fn marshal_detach_children<'v>(this: &mut Self, drop_stack: &mut DropStack<'v, '_>)
            where
                Self: 'v,
            {
                T::marshal_detach_children(
                    this.get_mut().unwrap_or_else(PoisonError::into_inner),
                    drop_stack,
                );
            }
        }
    };
}

lock!(Mutex, try_lock);
lock!(RwLock, try_read);
