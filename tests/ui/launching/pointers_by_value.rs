use marshal_runtime::Kernel;

fn launch(kernel: &Kernel<(Vec<u8>,)>) {
    _ = unsafe { kernel.launch_n(1, (vec![1u8],)) };
}

fn main() {}
