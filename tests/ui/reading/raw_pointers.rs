use marshal_runtime::{DeviceDeep, OnDevice};

#[derive(DeviceDeep)]
struct Raw {
    #[device(unsafe(len = 4))]
    counters: *mut u32,
}

unsafe impl Send for Raw {}
unsafe impl Sync for Raw {}

#[derive(DeviceDeep)]
struct Tree {
    children: Vec<Tree>,
    raw: Option<Raw>,
}

fn read(dev: &OnDevice<Tree>) {
    _ = Tree::from_device(dev);
}

fn main() {}
