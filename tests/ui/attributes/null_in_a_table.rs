use std::ffi::CString;

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct Arguments(#[device(until_null)] Vec<Option<CString>>);

fn main() {}
