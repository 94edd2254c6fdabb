use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct Node {
    #[device(inner, nullable)]
    prev: *mut u8,
    #[device(len = 2, rows(inner))]
    starts: Vec<*mut u8>,
    #[device(skip, upload_only)]
    cache: Vec<u8>,
}

fn main() {}
