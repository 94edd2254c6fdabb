use std::ffi::c_void;

use marshal_runtime::{DeviceDeep, OnDevice};

#[derive(DeviceDeep)]
#[device(cpp = "Callback")]
struct Callback {
    #[device(opaque)]
    user: *mut c_void,
}

unsafe impl Send for Callback {}
unsafe impl Sync for Callback {}

fn read(dev: &OnDevice<Callback>) {
    _ = Callback::from_device(dev);
}

fn main() {}
