//! How large a transfer's copies are, and how its threads share them.

use std::ops::RangeInclusive;

use crate::backend::BUFFERS_PER_LANE;
use crate::image::ImageStats;

/// Rows of up to this size are copied together with other pieces' rows, since the bus moves them in far less
/// time than it takes to start a copy.
pub const FEW_ROWS_BYTES: usize = 16 << 10;

/// A value with fewer bytes per pointer than this takes longer to traverse than to send.
const DENSE_BYTES: usize = 128;
const CORE_CACHE_BYTES: usize = 2 << 20;

/// A ring's settings.
#[derive(Clone, Copy)]
pub struct RingSizes {
    pub threads: usize,
    pub buffer_bytes: usize,
    /// Up to this size the driver takes pageable memory without waiting for the GPU, so pinning gains nothing.
    pub direct_bytes: usize,
    /// Up to this size all threads fill each buffer together (see [`CopySchedule`]).
    pub cooperative_bytes: usize,
    /// Up to this size even pinned arrays are staged, since a kernel that copies them has to be waited for.
    pub zero_copy_bytes: usize,
}

impl RingSizes {
    /// More threads would not fill the bus any better.
    pub const MOST_THREADS: usize = 16;
    const BUFFER_BYTES: RangeInclusive<usize> = 256 << 10..=16 << 20;

    /// Chooses the number of threads and the buffer size for a ring of `bytes` in all.
    pub fn fit(&mut self, bytes: usize) {
        let (buffers, (least, most)) = (bytes / BUFFERS_PER_LANE, Self::BUFFER_BYTES.into_inner());
        self.threads = (buffers / least).clamp(1, self.threads);
        self.buffer_bytes = (buffers / self.threads).clamp(least, most);
    }

    pub fn schedule(&self, image: ImageStats) -> CopySchedule {
        let (buffer, threads) = (self.buffer_bytes, self.threads);
        // Threads cannot share a piece of a table.
        if threads > 1 && image.bytes <= self.cooperative_bytes && !image.has_tables {
            return CopySchedule {
                least: buffer,
                most: buffer,
                task_bytes: Some(buffer.div_ceil(threads.max(8))),
                ..CopySchedule::INDEPENDENT
            };
        }
        if image.bytes < image.pointers.saturating_mul(DENSE_BYTES) {
            // The threads are the limit here, not the bus. They gain from pieces that fit their caches.
            return CopySchedule { most: buffer.div_ceil(2), cached_bytes: 0, ..self.for_bytes() };
        }
        self.for_bytes()
    }

    /// The schedule for bytes that need little or no packing: a lane for each thread.
    pub fn for_bytes(&self) -> CopySchedule {
        let (most, threads) = (self.buffer_bytes, self.threads);
        CopySchedule {
            least: most.div_ceil(8),
            most,
            threads,
            cached_bytes: threads * CORE_CACHE_BYTES,
            ..CopySchedule::INDEPENDENT
        }
    }
}

impl Default for RingSizes {
    fn default() -> Self {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(Self::MOST_THREADS);
        Self {
            threads,
            buffer_bytes: 2 << 20,
            direct_bytes: 64 << 10,
            cooperative_bytes: 24 << 20,
            zero_copy_bytes: 1 << 20,
        }
    }
}

/// Starting a copy takes as long as moving half a megabyte, so copies must be large. In a large
/// transfer each thread fills buffers of its own. That would leave a smaller one with few threads
/// and the bus idle at first, so there all threads fill each buffer together: it is *cooperative*.
#[derive(Clone, Copy)]
pub struct CopySchedule {
    least: usize,
    most: usize,
    threads: usize,
    task_bytes: Option<usize>,
    cached_bytes: usize,
    /// Pieces can be added while others are under way, so idle threads wait for more.
    pub grows: bool,
}

impl CopySchedule {
    /// The schedule for pieces that are already cut, each taken by one thread.
    pub const INDEPENDENT: Self =
        Self { least: 0, most: 0, threads: 1, task_bytes: None, cached_bytes: 0, grows: false };

    /// The size for a piece that has `before` bytes ahead of it. The threads' first pieces grow in
    /// even steps, so that the bus starts early and later ones do not all come at once.
    pub fn piece_bytes(&self, before: usize) -> usize {
        if before >= self.most * self.threads {
            return self.most;
        }
        (before * 2 * self.most / self.threads).isqrt().clamp(self.least, self.most)
    }

    /// Whether the piece after `before` of `total` bytes will still be in its core's cache when it is
    /// copied. The first are copied at once, and nothing comes after the last to push them out.
    pub fn stays_cached(&self, before: usize, total: usize) -> bool {
        before.min(total - before) < self.cached_bytes
    }

    pub fn is_cooperative(&self) -> bool {
        self.task_bytes.is_some()
    }

    /// How many lanes to use. A cooperative transfer has two, so that threads which run out of tasks in one
    /// lane's piece go on with the other's.
    pub fn most_lanes(&self) -> usize {
        if self.is_cooperative() { 2 } else { usize::MAX }
    }

    /// This schedule with `grows` set, unless it is cooperative, where no thread is free to wait for new pieces.
    pub fn growing(self) -> Self {
        Self { grows: !self.is_cooperative(), ..self }
    }

    /// How much of a piece one thread takes at a time.
    pub fn task_bytes(&self) -> usize {
        self.task_bytes.unwrap_or(usize::MAX)
    }
}
