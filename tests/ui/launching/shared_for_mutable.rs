use marshal_runtime::{Kernel, OnDevice};

fn launch(kernel: &Kernel<(*mut u8,)>, dev: &OnDevice<u8>) {
    _ = unsafe { kernel.launch_n(1, (dev,)) };
}

fn main() {}
