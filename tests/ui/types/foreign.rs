use std::time::Duration;

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct Plain {
    step: Duration,
}

struct Seconds;

#[derive(DeviceDeep)]
struct Adapted {
    #[device(with = Seconds)]
    step: Duration,
}

fn main() {}
