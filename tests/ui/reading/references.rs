use marshal_runtime::{DeviceDeep, OnDevice};

#[derive(DeviceDeep)]
struct View<'a>(&'a [u8]);

fn read<'a>(dev: &OnDevice<View<'a>>, view: &mut View<'a>) {
    _ = dev.read_into(view);
}

fn main() {}
