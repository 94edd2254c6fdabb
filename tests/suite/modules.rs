//! Kernels that share their variables, and Rust's access to those.

use std::fs;
use std::sync::LazyLock;

use marshal_runtime::{
    Device, DeviceDeep, Kernel, LaunchConfig, Module, OnDevice, PointerFree, Program, Result,
};

use crate::support::*;

#[derive(DeviceDeep, Debug, PartialEq)]
struct Settings {
    scale: f32,
    is_on: bool,
    offsets: [i16; 3],
}

const SOURCE: &str = "__constant__ float weights[4];
    __constant__ Settings settings;
    __device__ bool flag;
    __device__ const int fixed = 5;
    namespace tally { __device__ int launches = 10; }
    static __device__ unsigned char unused[3] = {1, 2, 3};
    __global__ void count() { tally::launches += 1; }
    __global__ void weigh(float* out) {
        __shared__ float parts[4];
        parts[threadIdx.x] = weights[threadIdx.x] * settings.scale;
        __syncthreads();
        if (threadIdx.x == 0) *out = parts[0] + parts[3] + settings.offsets[2] + tally::launches + fixed;
    }
    __global__ void spoil() { *(unsigned char*)&flag = 2; }
    template <int By> __global__ void add() { tally::launches += By; }
    template __global__ void add<100>();";

fn load() -> Module {
    let program = Program::new(SOURCE).with::<Settings>();
    program.load(&DEVICE).unwrap_or_else(|error| panic!("{error}"))
}

static DEVICE: LazyLock<Device> = LazyLock::new(device);

fn launch(kernel: Result<Kernel<()>>) {
    // SAFETY: one thread writes its module's variables.
    unsafe { kernel.unwrap().launch(ONE_THREAD, ()) }.unwrap();
}

#[test]
fn kernels_and_rust_share_a_modules_variables() {
    let module = load();
    let (launches, settings) =
        (module.global::<i32>("tally::launches").unwrap(), module.global("settings").unwrap());
    assert_eq!(launches.read().unwrap(), 10);
    module.global::<[f32; 4]>("weights").unwrap().write(&[1.0, 2.0, 3.0, 4.0]).unwrap();
    launch(module.kernel("count"));
    launch(module.kernel("add<100>"));
    let written = Settings { scale: 2.0, is_on: true, offsets: [0, 0, -6] };
    settings.write(&written).unwrap();

    let weigh = module.kernel::<(*mut f32,)>("weigh").unwrap();
    assert_eq!(value_of::<[u8; 3]>(&module, "unused"), [1, 2, 3]);
    drop(module);
    let mut out = 0f32.to_device(&DEVICE).unwrap();
    let four = LaunchConfig { block_dim: (4, 1, 1), ..ONE_THREAD };
    // SAFETY: one thread writes the result.
    unsafe { weigh.launch(four, (&mut out,)) }.unwrap();
    assert_eq!(f32::from_device(&out).unwrap(), 10.0 - 6.0 + 111.0 + 5.0);
    assert_eq!((launches.read().unwrap(), settings.read().unwrap()), (111, written));
    assert_eq!(value_of::<i32>(&load(), "tally::launches"), 10);
}

#[test]
fn a_variables_type_and_value_are_checked() {
    let module = load();
    fails(module.global::<[f32; 5]>("weights"), &["weights", "in Rust"]);
    fails(module.global::<f32>("tally::launches"), &["tally::launches", "float in Rust"]);
    fails(module.global::<i32>("missing"), &["variable `missing`"]);
    fails(module.global::<i32>("a; int b"), &["not the name of a C++ variable"]);
    fails(module.kernel::<(*mut i32,)>("weigh"), &["parameter 1 of weigh"]);
    fails(module.kernel::<()>("add<7>"), &["instantiate it"]);

    launch(module.kernel("spoil"));
    fails(module.global::<bool>("flag").unwrap().read(), &["bool"]);
}

fn value_of<T: PointerFree>(module: &Module, name: &str) -> T {
    module.global(name).unwrap().read().unwrap()
}

#[test]
fn a_const_variable_is_not_written() {
    let source =
        "__constant__ const int table[2] = {4, 5}; __global__ void k(int* out) { *out = table[*out]; }";
    let table = Program::new(source).load(&device()).unwrap().global::<[i32; 2]>("table").unwrap();
    assert_eq!(table.read().unwrap(), [4, 5]);
    fails(table.write(&[0, 0]), &["`table` is `const`"]);
}

#[test]
fn a_module_without_variables_gives_any_instance_of_a_template() {
    let source = "template <class T> __global__ void set(T* out) { *out = 7; }";
    let set = Program::new(source).load(&DEVICE).unwrap().kernel::<(*mut u8,)>("set<unsigned char>").unwrap();
    let mut out = 0u8.to_device(&DEVICE).unwrap();
    // SAFETY: one thread writes one number.
    unsafe { set.launch(ONE_THREAD, (&mut out,)) }.unwrap();
    assert_eq!(u8::from_device(&out).unwrap(), 7);

    let with_state =
        format!("template <class T> struct Span {{ T* at; }}; __constant__ Span<const float> view; {source}");
    fails(
        Program::new(with_state).load(&DEVICE).unwrap().kernel::<(*mut i32,)>("set<int>"),
        &["instantiate it"],
    );
}

#[test]
fn a_module_is_not_checked_against_a_file_that_has_changed() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("own.h"), "__device__ int own;").unwrap();
    let module = Program::new("#include \"own.h\"").include_dir(dir.path()).load(&device()).unwrap();
    fs::write(dir.path().join("own.h"), "__device__ float own;").unwrap();
    fails(module.global::<f32>("own"), &["own.h has changed"]);
}

#[test]
fn none_is_a_null_pointer() {
    let source = "__global__ void k(const int* from, int* to, int* nulls) {
        *nulls = !from + 2 * !to;
        if (from && to) *to = *from; }";
    let kernel = Program::new(source).kernel::<(*const i32, *mut i32, *mut i32)>(&DEVICE, "k").unwrap();
    let [from, mut to, mut nulls] = [8, 0, -1].map(|value| value.to_device(&DEVICE).unwrap());
    let mut nulls_with = |from: Option<&OnDevice<i32>>, to: Option<&mut OnDevice<i32>>| {
        // SAFETY: the kernel follows no null pointer.
        unsafe { kernel.launch(ONE_THREAD, (from, to, &mut nulls)) }.unwrap();
        i32::from_device(&nulls).unwrap()
    };
    assert_eq!(nulls_with(None, Some(&mut to)), 1);
    assert_eq!(nulls_with(Some(&from), None), 2);
    assert_eq!(nulls_with(Some(&from), Some(&mut to)), 0);
    assert_eq!(i32::from_device(&to).unwrap(), 8);
}
