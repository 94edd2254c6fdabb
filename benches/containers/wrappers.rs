//! A struct for each attribute, and for each container that rkyv takes only with an attribute of its own.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use marshal_runtime::{Adapter, DeviceDeep, Sequence};
use rkyv::{Archive, Deserialize, Serialize, with};

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Copied(#[rkyv(with = with::AsOwned)] pub Cow<'static, [u32]>);

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub enum Either {
    Number(u32),
    List(Vec<u32>),
}

impl Either {
    pub fn new(numbers: Range<u32>) -> Self {
        if numbers.start % 3 == 2 { Self::Number(numbers.end) } else { Self::List(numbers.collect()) }
    }
}

#[derive(DeviceDeep, Archive, Serialize, Deserialize)]
pub struct Locked(#[rkyv(with = with::Lock)] pub Mutex<Vec<u32>>);

impl PartialEq for Locked {
    fn eq(&self, other: &Self) -> bool {
        self.0.lock().ok().as_deref() == other.0.lock().ok().as_deref()
    }
}

#[derive(DeviceDeep, Archive, Serialize, Deserialize)]
pub struct Watched(Arc<u32>, Weak<u32>);

impl Watched {
    pub fn new(number: u32) -> Self {
        let target = Arc::new(number);
        let weak = Arc::downgrade(&target);
        Self(target, weak)
    }
}

impl PartialEq for Watched {
    fn eq(&self, other: &Self) -> bool {
        (&self.0, self.1.upgrade()) == (&other.0, other.1.upgrade())
    }
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Skipping {
    pub values: Vec<u32>,
    #[device(skip)]
    #[rkyv(with = with::Skip)]
    pub cache: u64,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Uploaded {
    #[device(upload_only)]
    pub input: Vec<u32>,
    pub output: Vec<u32>,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Point {
    id: u32,
    x: f32,
    y: f32,
}

impl Point {
    pub fn new(id: u32) -> Self {
        Self { id, x: id as f32, y: 0.5 }
    }
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Columns {
    #[device(soa)]
    pub points: Vec<Point>,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Buffer {
    pub room: u32,
    #[device(capacity = room)]
    pub values: Vec<u32>,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Counted {
    pub count: u32,
    #[device(len = count)]
    pub values: Vec<u32>,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Terminated {
    #[device(until = |value| *value == u32::MAX)]
    pub values: Vec<u32>,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Rows {
    height: u32,
    width: u32,
    #[device(len = height, rows(len = width))]
    rows: Vec<Vec<u32>>,
}

impl Rows {
    pub fn new(numbers: Range<u32>) -> Self {
        let side = numbers.len().isqrt();
        let rows = vec![Vec::from_iter(numbers.take(side)); side];
        Self { height: side as u32, width: side as u32, rows }
    }
}

#[derive(DeviceDeep, Default, PartialEq, Archive, Serialize, Deserialize)]
#[device(sequence)]
pub struct Listed(pub Vec<u32>);

impl Sequence for Listed {
    type Item = u32;

    fn item_slices(&self) -> (&[u32], &[u32]) {
        (&self.0, &[])
    }

    fn items_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }

    fn take_items(&mut self) -> Vec<u32> {
        std::mem::take(&mut self.0)
    }

    fn put_items(&mut self, items: Vec<u32>) {
        self.0 = items;
    }
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Bits(#[device(pod = [u8; 4])] pub Vec<u32>);

#[derive(DeviceDeep)]
#[device(remote = Range<u32>)]
struct Ends {
    start: u32,
    end: u32,
}

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Described(#[device(with = Ends)] pub Vec<Range<u32>>);

#[derive(DeviceDeep, PartialEq, Archive, Serialize, Deserialize)]
pub struct Adapted {
    #[device(with = AsBytes)]
    pub text: String,
}

pub struct AsBytes;

impl Adapter<String> for AsBytes {
    type Stored<'a> = Cow<'a, [u8]>;

    fn store(text: &String) -> Cow<'_, [u8]> {
        text.as_bytes().into()
    }

    fn restore(bytes: Cow<'static, [u8]>) -> Result<String, String> {
        String::from_utf8(bytes.into_owned()).map_err(|error| error.to_string())
    }

    fn placeholder() -> String {
        String::new()
    }
}
