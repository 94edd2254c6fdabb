use std::ffi::{CString, c_char};

use marshal_runtime::DeviceDeep;

#[derive(DeviceDeep)]
struct Misused {
    n: u32,
    #[device(rows(len = n))]
    no_length: Vec<Vec<u8>>,
    #[device(len = n, until = |&x| x == 0)]
    two_lengths: Vec<u8>,
    #[device(len = |i| i)]
    closure_without_rows: Vec<u8>,
    #[device(until = |row| row.is_empty(), rows(len = n))]
    table_with_a_closure: Vec<Vec<u8>>,
    #[device(c_str)]
    owned_string: CString,
    #[device(len = n, nullable)]
    owned_nullable: Vec<u8>,
    #[device(unsafe(len = n))]
    no_rows: *mut *mut f32,
    #[device(unsafe(until_null))]
    no_rows_either: *mut *mut c_char,
    #[device(unsafe(until_null, rows(c_str, nullable)))]
    null_row: *mut *mut c_char,
    #[device(scratch, len = n, nullable)]
    null_scratch: *mut f32,
    sizes: Vec<u32>,
    #[device(len = n, rows(len = |i| sizes[i]))]
    lengths_in_a_slice: Vec<Vec<u8>>,
}

fn main() {}
