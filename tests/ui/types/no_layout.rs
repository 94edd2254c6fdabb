use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct Raw {
    counters: *mut u32,
}

#[derive(DeviceDeep)]
struct Dynamic {
    shapes: Vec<Box<dyn Send + Sync>>,
}

#[derive(DeviceDeep)]
#[repr(C, packed)]
struct Packed(u8, u32);

#[derive(DeviceDeep)]
union Either {
    a: u8,
}

fn main() {
    // The errors above are the only ones.
    _ = Packed(1, 2).device_size();
}
