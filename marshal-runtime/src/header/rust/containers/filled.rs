// What threads add to at the same time: buffers and arenas. Both count the requests that find no room too, which is how
// read-back knows how much was wanted.

/// A `#[device(capacity = ..)]` array.
#[repr(C)]
pub struct Buffer<T> {
    data: *mut T,
    len: AtomicU64,
    capacity: usize,
}

// SAFETY: it owns its elements, and any thread can give it one.
unsafe impl<T: Send> Send for Buffer<T> {}
// SAFETY: as above.
unsafe impl<T: Send + Sync> Sync for Buffer<T> {}

impl<T> Buffer<T> {
    /// Adds an element, or gives it back if there is no room. Any number of threads can push at once.
    pub fn push(&self, value: T) -> Result<(), T> {
        let index = self.len.fetch_add(1, Relaxed) as usize;
        if index >= self.capacity {
            return Err(value);
        }
        // SAFETY: the place is within the capacity, and the counter has given it to this call alone.
        unsafe { self.data.add(index).write(value) };
        Ok(())
    }

    /// How many elements have been given a place.
    pub fn len(&self) -> usize {
        self.capacity.min(self.len.load(Relaxed) as usize)
    }

    /// Whether none has.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many it has room for.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The elements.
    ///
    /// # Safety
    ///
    /// A push counts its element before it writes it, so every push of another thread must be in an earlier kernel or
    /// before a barrier.
    pub unsafe fn as_slice(&self) -> &[T] {
        // SAFETY: the caller vouches that all that are counted have been written.
        unsafe { &*parts(self.data, self.len()) }
    }

    /// The elements.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: no push is under way, since that borrows the buffer.
        unsafe { &mut *parts(self.data, self.len()) }
    }

    /// Takes all elements out, and forgets an overflow.
    pub fn clear(&mut self) {
        *self.len.get_mut() = 0;
    }
}

/// Memory that any number of threads can allocate from at once. Nothing is freed before the next update.
#[repr(C)]
pub struct Arena {
    /// The bytes that have been asked for. The arena's own follow this counter.
    used: Option<Box<AtomicU64>>,
    capacity: usize,
}

/// More than any arena has. Larger requests count as this.
const MOST_BYTES: usize = 1 << 44;
const WORD: usize = 8;

impl Arena {
    /// Boxes `value`, or gives it back if the arena is full.
    pub fn make<T>(&self, value: T) -> Result<Box<T>, T> {
        let Some(place) = self.take::<T>(size_of::<T>(), 0) else { return Err(value) };
        // SAFETY: the place is new, and fits a `T`.
        unsafe { place.write(value) };
        Ok(Box(place))
    }

    /// Gives `slice` the length `len`, with new elements from `fill`. False, and no change, if the arena is full.
    #[must_use]
    pub fn resize_with<T>(&self, slice: &mut Slice<T>, len: usize, mut fill: impl FnMut() -> T) -> bool {
        let has_room = len <= slice.len || self.reserve(slice, len, false);
        slice.truncate(len);
        while has_room && slice.len < len {
            // SAFETY: there is room for `len` elements.
            unsafe { slice.data.add(slice.len).write(fill()) };
            slice.len += 1;
        }
        has_room
    }

    /// Adds an element in amortised constant time, or gives it back if the arena is full.
    pub fn push<T>(&self, slice: &mut Slice<T>, value: T) -> Result<(), T> {
        if !self.reserve(slice, slice.len + 1, true) {
            return Err(value);
        }
        // SAFETY: there is room for one more.
        unsafe { slice.data.add(slice.len).write(value) };
        slice.len += 1;
        Ok(())
    }

    /// Adds text. False, and no change, if the arena is full.
    #[must_use]
    pub fn push_str(&self, Str(bytes): &mut Str, text: &str) -> bool {
        let has_room = self.reserve(bytes, bytes.len + text.len() + 1, true);
        if has_room {
            // SAFETY: there is room for the text and a NUL.
            unsafe {
                bytes.data.add(bytes.len).copy_from_nonoverlapping(text.as_ptr(), text.len());
                bytes.data.add(bytes.len + text.len()).write(0);
            }
            bytes.len += text.len();
        }
        has_room
    }

    /// Whether `slice` now has room for `len` elements. The word before them says how much there is.
    fn reserve<T>(&self, slice: &mut Slice<T>, len: usize, spare: bool) -> bool {
        let bytes = |len: usize| len.saturating_mul(size_of::<T>()).min(MOST_BYTES);
        if bytes(len) <= self.room_at(slice.data as usize) {
            return true;
        }
        let room = bytes(if spare { len.max(2 * slice.len).max(4) } else { len });
        let Some(data) = self.take::<T>(room, WORD) else { return false };
        // SAFETY: the new place has room for the elements, and a word before them.
        unsafe {
            data.cast::<usize>().sub(1).write(room ^ seal(data.as_ptr() as usize - self.start() as usize));
            data.as_ptr().copy_from_nonoverlapping(parts(slice.data, slice.len).cast(), slice.len);
        }
        slice.data = data.as_ptr();
        true
    }

    fn start(&self) -> *mut u8 {
        self.used.as_ref().map_or(ptr::null_mut(), |used| Box::as_ptr(used).wrapping_add(1).cast())
    }

    /// The bytes that `push` has reserved at `address`, if any.
    fn room_at(&self, address: usize) -> usize {
        let offset = address.wrapping_sub(self.start() as usize);
        if offset == 0 || offset >= self.capacity || offset & (WORD - 1) != 0 {
            return 0;
        }
        // SAFETY: the word is in the arena. Only a C++ kernel leaves an array without one, and the word is then no seal.
        let room = unsafe { AtomicU64::from_ptr(self.start().add(offset - WORD).cast()) }.load(Relaxed)
            as usize
            ^ seal(offset);
        if room <= self.capacity - offset { room } else { 0 }
    }

    /// `bytes` that are aligned for a `T`, after `lead` more.
    fn take<T>(&self, bytes: usize, lead: usize) -> Option<NonNull<T>> {
        const { assert!(size_of::<T>() > 0, "an arena has no use for zero-sized elements") };
        let (used, align) = (self.used.as_ref()?, align_of::<T>().max(WORD));
        let total = lead + (align - WORD) + bytes.next_multiple_of(WORD);
        // Adding such requests up could take the counter round to zero.
        let is_absurd = total > self.capacity.max(1 << 36);
        let offset = if is_absurd {
            used.fetch_max(total as u64, Relaxed)
        } else {
            used.fetch_add(total as u64, Relaxed)
        };
        if total > self.capacity.checked_sub(offset as usize)? {
            return None;
        }
        let first = self.start().wrapping_add(offset as usize + lead);
        NonNull::new(first.wrapping_add((first as usize).wrapping_neg() % align).cast())
    }
}

/// An array's room is mixed with this, so that other data does not pass for it. It is the one that C++ kernels use.
fn seal(offset: usize) -> usize {
    offset.wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1 << 63
}
