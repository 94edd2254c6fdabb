//! What `Program` hands to the compiler, and how often.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use marshal_runtime::{Device, DeviceDeep, Program};

use crate::support::zoo::*;
use crate::support::*;

#[test]
fn defines_folders_and_a_namespace_reach_the_source_as_text() {
    let dir = tempfile::tempdir().unwrap();
    let odd = dir.path().join("-a b;$(touch x) `y` 'z'");
    fs::create_dir(&odd).unwrap();
    fs::write(odd.join("base.h"), "constexpr int BASE = 100;").unwrap();
    let source = "#include \"base.h\"\n__global__ void k(sim::Atom* atom) { atom->serial = BASE + (SUM) + sizeof(TEXT); }";
    let program = Program::new(source)
        .include_dir(odd)
        .namespace("sim")
        .define("SUM", "1 + 2")
        .define("TEXT", r#""$HOME; x""#);

    let (device, atom) = (device(), structure(2, 1).residues[1].atoms[0].clone());
    let mut dev = atom.to_device(&device).unwrap();
    // SAFETY: one thread writes one number.
    unsafe { program.kernel::<(*mut Atom,)>(&device, "k").unwrap().launch(ONE_THREAD, (&mut dev,)) }.unwrap();
    assert_eq!(Atom::from_device(&dev).unwrap().serial, 112);

    fails(program.clone().define("A B", 1).kernel::<()>(&device, "k"), &["not the name of a macro"]);
    fails(program.clone().define("A", "1\n#error").kernel::<()>(&device, "k"), &["one line"]);
    fails(program.option("a\0").kernel::<()>(&device, "k"), &["NUL"]);
}

#[test]
fn a_kernel_is_compiled_once_in_a_private_folder_and_has_globals_of_its_own() {
    let dir = tempfile::tempdir().unwrap();
    let (compiler, log) = (dir.path().join("cxx"), dir.path().join("log"));
    // The last argument is the library, in the folder.
    let script =
        format!("#!/bin/sh\nfor last; do :; done\nls -ld \"${{last%/*}}\" >> {log:?}\nexec c++ \"$@\"\n");
    fs::write(&compiler, script)
        .and_then(|()| fs::set_permissions(&compiler, PermissionsExt::from_mode(0o700)))
        .unwrap();

    let count_from = |start: i32| {
        let (device, source) =
            (Device::host(), "__device__ int next = START; __global__ void k(int* n) { *n = next++; }");
        let kernel = Program::new(source).define("START", start).kernel::<(*mut i32,)>(&device, "k").unwrap();
        let mut dev = 0.to_device(&device).unwrap();
        // SAFETY: one thread writes one number.
        unsafe { kernel.launch(ONE_THREAD, (&mut dev,)) }.unwrap();
        assert_eq!(i32::from_device(&dev).unwrap(), start);
        kernel
    };
    let five_kernels = || {
        std::thread::scope(|scope| {
            drop(
                [1, 1, 2, 1, 2]
                    .map(|start| scope.spawn(move || count_from(start)))
                    .map(|thread| thread.join().unwrap()),
            )
        })
    };
    let Some(output) = memory::in_a_new_process(&[("CXX", compiler.to_str().unwrap())], five_kernels) else {
        return;
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let log = fs::read_to_string(log).unwrap();
    assert!(log.lines().count() == 2 && log.lines().all(|line| line.starts_with("drwx------")), "{log}");
}
