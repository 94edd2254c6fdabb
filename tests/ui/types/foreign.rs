use std::net::Ipv4Addr;
use std::time::Instant;

use marshal_runtime::{Device, DeviceDeep};

#[derive(DeviceDeep)]
struct Plain {
    start: Instant,
    laps: Vec<Option<Instant>>,
    #[device(soa)]
    columns: Vec<Instant>,
    #[device(capacity = 4)]
    buffer: Vec<Instant>,
    #[device(len = 4)]
    bare: Vec<Instant>,
    #[device(skip)]
    last: Instant,
    #[device(soa)]
    no_vec: u8,
}

#[derive(DeviceDeep)]
enum Event<T> {
    At(Instant, T),
    Never,
}

struct Seconds;

#[derive(DeviceDeep)]
struct Encoded {
    #[device(with = Seconds)]
    starts: Vec<Instant>,
    #[device(pod = u32)]
    address: Ipv4Addr,
    #[device(pod = [f32; 3])]
    short: Vec<[f32; 2]>,
}

#[derive(DeviceDeep)]
#[device(with = Seconds)]
struct Whole(Instant);

#[derive(DeviceDeep)]
#[device(sequence)]
struct Ring(Vec<u8>);

#[derive(DeviceDeep)]
#[device(remote = std::ops::Range<u8>)]
struct Span {
    start: u8,
}

#[derive(DeviceDeep)]
struct Generic<T>(Vec<std::sync::mpsc::Sender<T>>);

// No use of these types adds an error.
fn round_trip(all: (Plain, Event<u8>, Encoded, Whole, Ring)) -> marshal_runtime::Result<()> {
    let dev = all.to_device(&Device::host())?;
    dev.field(|it| it._0().laps())?;
    DeviceDeep::from_device(&dev).map(drop)
}

fn main() {}
