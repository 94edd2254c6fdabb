use marshal_runtime::{DeviceDeep, OnDevice};

#[derive(DeviceDeep)]
struct View<'a>(&'a [u8]);

fn read<'a>(dev: &OnDevice<View<'a>>, view: &mut View<'a>) {
    _ = dev.read_into(view);
}

fn main() {}

fn build<'a>(dev: &OnDevice<Vec<View<'a>>>) {
    _ = Vec::from_device(dev);
}
