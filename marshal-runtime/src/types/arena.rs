//! Device memory that kernels allocate from.

use std::mem::MaybeUninit;

use crate::error::BoxedResult;
use crate::image::pack::Items;
use crate::image::route::At;
use crate::image::shape::Owned;
use crate::image::unpack::{Placeholders, Reader};
use crate::image::{Element, Sink, Slot, Source};
use crate::layout::{Form, Pointer, Type, WORD};

/// Device memory from which kernels allocate the boxes, arrays and strings of the value that holds it.
///
/// Kernels see a `marshal::Arena`, with `make`, `resize` and `push`. What they build reads back as ordinary `Box`es,
/// `Vec`s and `String`s. The host holds just the capacity, and every upload starts with an empty arena. If kernels have
/// wanted more, the next read is an [`Error::Overflow`](crate::Error::Overflow) that says how much.
///
/// ```
/// use marshal_runtime::{Arena, Device, DeviceDeep, Program};
///
/// #[derive(DeviceDeep)]
/// struct Job {
///     arena: Arena,
///     divisors: Vec<Vec<u32>>,
/// }
///
/// const SOURCE: &str = "__global__ void divide(Job* job) {
///     unsigned n = blockIdx.x * blockDim.x + threadIdx.x;
///     for (unsigned d = 1; d <= n && n < job->divisors.size(); d++) {
///         if (n % d == 0) job->arena.push(job->divisors[n], d);
///     }
/// }";
///
/// let device = Device::auto()?;
/// let mut dev = Job { arena: Arena::new(1 << 20), divisors: vec![vec![]; 100] }.to_device(&device)?;
/// let divide = Program::new(SOURCE).kernel::<(*mut Job,)>(&device, "divide")?;
/// // SAFETY: each thread pushes to its own row.
/// unsafe { divide.launch_n(100, (&mut dev,)) }?;
/// assert_eq!(Job::from_device(&dev)?.divisors[12], [1, 2, 3, 4, 6, 12]);
/// # Ok::<(), marshal_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arena {
    capacity: usize,
}

impl Arena {
    /// An arena of `bytes`, rounded up to a multiple of 8.
    pub const fn new(bytes: usize) -> Self {
        Self { capacity: bytes.saturating_add(WORD - 1) / WORD * WORD }
    }

    /// The bytes that kernels can allocate.
    pub const fn capacity(&self) -> usize {
        self.capacity
    }
}

/// The counter and the room after it, in words.
struct Words(usize);

impl<'v> Items<'v> for Words {
    const TYPE: &'static Type = Type::COUNTER;
    const FORM: Form = Form::Arena;

    fn len(&self) -> usize {
        self.0
    }

    fn address(&self) -> usize {
        0
    }

    fn pack<S: Sink<'v>>(&self, _: usize, _: &Slot, _: &mut S) -> BoxedResult {
        unreachable!("an arena is always detached, and has no runs")
    }
}

// SAFETY: both constants are false, `marshal_placeholder` writes an empty arena, and a pointer is not flat.
unsafe impl Element for Arena {
    const MARSHAL_TYPE: &'static Type = &Type::pointer(Pointer::Arena, || Type::COUNTER);

    type MarshalShape = Owned<()>;
    type DevicePath = At<Self>;
    type MarshalColumns = At<[Self]>;

    fn marshal_pack<'v, S: Sink<'v>>(this: &'v Self, slot: &Slot, sink: &mut S) -> BoxedResult {
        super::buffer::check_room(Type::BYTE, this.capacity).map_err(|reason| sink.refuse(slot, reason))?;
        sink.put_word(slot.offset + WORD, this.capacity);
        sink.point(slot, Words(1 + this.capacity / WORD))
    }

    fn marshal_unpack<'v>(this: &'v mut Self, source: &Source, reader: &mut Reader<'v, '_>) -> BoxedResult {
        reader.arena_capacity(source).map(|capacity| *this = Self::new(capacity))
    }

    fn marshal_placeholder(place: &mut MaybeUninit<Self>, _: &mut Placeholders) {
        place.write(Self::default());
    }
}
