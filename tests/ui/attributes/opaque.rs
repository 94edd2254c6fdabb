use std::ffi::c_void;

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct NotInCpp {
    #[device(opaque)]
    bits: u32,
}

#[derive(DeviceDeep)]
#[device(cpp = "Tree", field(missing, opaque))]
struct Tree {
    user: *mut c_void,
    visit: Option<extern "C" fn()>,
    #[device(opaque, skip)]
    flags: u8,
    #[device(unsafe(opaque))]
    n: u8,
    #[device(len = n)]
    nodes: Vec<u8>,
}

#[derive(DeviceDeep)]
#[device(cpp = "Payload", opaque)]
union NoPromise {
    whole: i32,
}

#[derive(DeviceDeep)]
#[device(cpp = "Span<T>; int x")]
struct NotAName<T>(T);

fn main() {}
