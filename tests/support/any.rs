//! A recursive type with every way to store something, for random values. The fuzzer uses it too.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::num::NonZero;
use std::sync::Arc;

use fastrand::Rng;
use marshal_runtime::{Adapter, DeviceDeep, Scratch};

#[derive(DeviceDeep, Clone, PartialEq)]
#[repr(align(32))]
pub struct Wide(pub u16);

pub struct AsChars;

impl Adapter<String> for AsChars {
    type Stored<'a> = Vec<char>;

    fn store(text: &String) -> Vec<char> {
        text.chars().collect()
    }

    fn restore(chars: Vec<char>) -> Result<String, String> {
        Ok(chars.into_iter().collect())
    }

    fn placeholder() -> String {
        String::new()
    }
}

#[derive(DeviceDeep, Clone, PartialEq)]
pub enum Any {
    Nothing,
    Scalars(bool, char, i16, NonZero<u8>, Option<[u16; 3]>),
    Bytes(Vec<u8>),
    Text(String),
    Units(Vec<()>),
    Aligned(Box<Wide>),
    Padded(VecDeque<(u8, u32, bool)>),
    Columns(#[device(soa)] Vec<(u8, [u32; 2])>),
    Counted(u32, #[device(len = _0)] Vec<u16>),
    Names(HashMap<Arc<str>, u8>),
    Work(Scratch<u32>),
    Chars(#[device(with = AsChars)] String),
    Many(Vec<Any>),
    Two(Box<Any>, Option<Box<Any>>),
    Table(#[device(soa)] Vec<(u16, Any)>),
    Stack(#[device(capacity = 2 * _0.len() + 1)] Vec<Any>),
    Keyed(BTreeMap<u16, Any>),
    Shared(Arc<Any>, Arc<Any>),
    SharedMany(Arc<[Any]>, Arc<[Any]>),
}

impl Any {
    /// Of about `budget` bytes at most.
    pub fn random(random: &mut Rng, budget: usize) -> Self {
        let parts = |random: &mut Rng| {
            let count = random.usize(..=1 << random.clone().u32(0..14)).min(budget / 64 + 1);
            (0..count).map(|_| Self::random(random, budget / count / 2)).collect::<Vec<_>>()
        };
        let half = |random: &mut Rng| Self::random(random, budget / 2);
        let (len, byte) = (random.usize(..=budget), random.u8(..));
        match random.u8(if budget < 128 { 0..12 } else { 0..40 }) {
            0 => Self::Nothing,
            1 => {
                let array = random.bool().then(|| [random.u16(..); 3]);
                Self::Scalars(
                    random.bool(),
                    random.char(..),
                    random.i16(..),
                    NonZero::new(byte | 1).unwrap(),
                    array,
                )
            }
            2 => Self::Bytes((0..len).map(|index| index as u8 ^ byte).collect()),
            3 => Self::Text(random.char(..).to_string().repeat(len / 4)),
            4 => Self::Units(vec![(); len]),
            5 => Self::Aligned(Box::new(Wide(random.u16(..)))),
            6 => {
                let mut items: VecDeque<_> =
                    (0..len as u32 / 12).map(|index| (byte, index, index % 3 == 0)).collect();
                items.rotate_left(items.len() / 3);
                Self::Padded(items)
            }
            7 => Self::Columns((0..len as u32 / 12).map(|index| (byte, [index, !index])).collect()),
            8 => Self::Counted(len as u32 / 2, vec![byte.into(); len / 2]),
            9 => Self::Names((0..len / 400 + 1).map(|key| (key.to_string().into(), byte)).collect()),
            10 => Self::Work(Scratch::zeroed(len / 4)),
            11 => Self::Chars(random.char(..).to_string().repeat(len / 4)),
            12..18 => Self::Many(parts(random)),
            18..26 => Self::Two(Box::new(half(random)), random.bool().then(|| Box::new(half(random)))),
            26..29 => Self::Table(parts(random).into_iter().map(|part| (random.u16(..), part)).collect()),
            29..31 => Self::Stack(parts(random)),
            31..34 => Self::Keyed(parts(random).into_iter().map(|part| (random.u16(..), part)).collect()),
            34..38 => {
                let first = Arc::new(half(random));
                Self::Shared(first.clone(), if random.bool() { first } else { Arc::new(half(random)) })
            }
            _ => {
                let items: Arc<[_]> = parts(random).into();
                Self::SharedMany(items.clone(), items)
            }
        }
    }

    /// The values directly inside it. Of two `Arc`s, only the second's.
    fn parts(&self) -> Vec<&Self> {
        match self {
            Self::Many(items) | Self::Stack(items) => items.iter().collect(),
            Self::Two(first, second) => [first].into_iter().chain(second).map(|part| &**part).collect(),
            Self::Table(rows) => rows.iter().map(|row| &row.1).collect(),
            Self::Keyed(map) => map.values().collect(),
            Self::Shared(_, second) => vec![second],
            Self::SharedMany(_, items) => items.iter().collect(),
            _ => Vec::new(),
        }
    }

    /// Holders outside the value, strong or weak, for a random choice of its `Arc`s.
    pub fn outside_holders(&self, random: &mut Rng) -> Vec<Box<dyn Send>> {
        fn holder<V: Send + Sync + ?Sized + 'static>(arc: &Arc<V>, random: &mut Rng) -> Box<dyn Send> {
            match random.u8(..3) {
                0 => Box::new(arc.clone()),
                1 => Box::new(Arc::downgrade(arc)),
                _ => Box::new(()),
            }
        }
        let (mut holders, mut stack) = (Vec::new(), vec![self]);
        while let Some(any) = stack.pop() {
            match any {
                Self::Shared(first, second) => holders.extend([first, second].map(|arc| holder(arc, random))),
                Self::SharedMany(items, _) => holders.push(holder(items, random)),
                Self::Names(names) => holders.extend(names.keys().map(|name| holder(name, random))),
                _ => {}
            }
            stack.extend(any.parts());
        }
        holders
    }

    /// What kernels/tests/checksum.cu works out.
    pub fn checksum(&self) -> u64 {
        let mut sum = 0u64;
        let mut stack = vec![self];
        while let Some(any) = stack.pop() {
            let numbers: Vec<u64> = match any {
                Self::Nothing => vec![],
                Self::Scalars(flag, character, short, byte, array) => {
                    let last = array.map_or(7, |array| array[2].into());
                    vec![u64::from(*flag), u64::from(*character), *short as u64, byte.get().into(), last]
                }
                Self::Bytes(bytes) => bytes.iter().map(|&byte| byte.into()).collect(),
                Self::Text(text) => text.bytes().chain([0]).map(u64::from).collect(),
                Self::Units(units) => vec![units.len() as u64],
                Self::Aligned(wide) => vec![wide.0.into()],
                Self::Padded(items) => {
                    items.iter().flat_map(|&(a, b, c)| [a.into(), b.into(), c.into()]).collect()
                }
                Self::Columns(rows) => {
                    rows.iter().flat_map(|&(a, [b, c])| [a.into(), b.into(), c.into()]).collect()
                }
                Self::Counted(_, items) => items.iter().map(|&item| item.into()).collect(),
                Self::Names(names) => {
                    let sorted = names.iter().collect::<BTreeMap<_, _>>().into_iter();
                    sorted.flat_map(|(name, &value)| name.bytes().chain([value])).map(u64::from).collect()
                }
                Self::Work(scratch) => vec![0; scratch.len()],
                Self::Chars(text) => text.chars().map(u64::from).collect(),
                Self::Table(rows) => rows.iter().map(|row| row.0.into()).collect(),
                Self::Keyed(map) => map.keys().map(|&key| key.into()).collect(),
                Self::Stack(items) => vec![2 * items.len() as u64 + 1],
                Self::Shared(first, second) => vec![Arc::ptr_eq(first, second).into()],
                Self::Many(_) | Self::Two(..) | Self::SharedMany(..) => vec![],
            };
            let before = stack.len();
            stack.extend(any.parts());
            for number in numbers.into_iter().chain([(stack.len() - before) as u64]) {
                sum = (sum ^ number).wrapping_mul(0x100_0000_01b3).wrapping_add(1);
            }
        }
        sum
    }
}
