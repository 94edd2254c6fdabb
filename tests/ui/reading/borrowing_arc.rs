use std::borrow::Cow;
use std::sync::Arc;

use marshal_runtime::{DeviceDeep, OnDevice};

fn read<'a>(dev: &OnDevice<Arc<Cow<'a, str>>>) {
    _ = Arc::from_device(dev);
}

fn main() {}
