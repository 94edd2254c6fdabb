use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
#[device(include = "a.h")]
struct Misused {
    #[device(flatten)]
    a: u8,
    #[device(skip, soa)]
    b: Vec<u8>,
    #[device(len = self.a)]
    c: Vec<u8>,
    #[device(len = hidden)]
    d: Vec<u8>,
    #[device(skip)]
    hidden: usize,
    #[device(rename = "x")]
    e: u8,
    #[device(rename = "x")]
    f: u8,
    #[device(default, with = "Seconds", capacity = self.a)]
    g: Vec<u8>,
}

#[derive(DeviceDeep)]
#[device(transparent, rename = "A", rename = "B", bound = "T")]
enum Choice {
    #[device(skip)]
    One,
}

fn main() {}
