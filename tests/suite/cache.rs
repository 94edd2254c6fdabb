//! Compiled kernels on disk. Each test runs itself in new processes, which share a cache of its own.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::time::SystemTime;
use std::{env, thread};

use marshal_runtime::{Device, DeviceDeep, Program};
use tempfile::TempDir;

use crate::support::*;

/// A cache, an include folder, and a compiler that notes each library that it builds.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        let this = Self(tempfile::tempdir().unwrap());
        this.install_compiler("first");
        this.write("inner.h", "#define VALUE 1");
        this.write("outer.h", "#include \"inner.h\"");
        this.write("log", "");
        this
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn install_compiler(&self, version: &str) {
        let log = self.path("log");
        // The last argument is the library, in the folder that it is built in.
        let note = format!("case $last in *.so) ls -ld \"${{last%/*}}\" >> {log:?};; esac");
        self.write(
            "cxx",
            &format!("#!/bin/sh\n# {version}\nfor last; do :; done\n{note}\nexec c++ \"$@\"\n"),
        );
        fs::set_permissions(self.path("cxx"), Permissions::from_mode(0o700)).unwrap();
    }

    fn compilations(&self) -> usize {
        let log = fs::read_to_string(self.path("log")).unwrap();
        assert!(log.lines().all(|line| line.starts_with("drwx------")), "{log}");
        log.lines().count()
    }

    fn entries(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.path("marshal-kernels")).into_iter().flatten();
        entries.map(|entry| entry.unwrap().path()).collect()
    }

    /// Runs `work` in a new process, with `cache` as its setting or else this machine's folder.
    fn run(&self, cache: Option<&str>, value: u32, work: impl FnOnce()) {
        let (folder, compiler, value) =
            (self.0.path().to_str().unwrap(), self.path("cxx"), value.to_string());
        let environment = [
            ("MARSHAL_CACHE", cache.unwrap_or(folder)),
            ("CXX", compiler.to_str().unwrap()),
            ("FOLDER", folder),
            ("VALUE", &value),
            ("MARSHAL_TEST_ALSO_FOR", ""),
        ];
        memory::alone_with(&environment, work);
    }
}

/// The new process's part: the kernel gives the value that is expected, from a variable of its own.
fn use_the_kernel(device: &Device) {
    let source =
        "#include \"outer.h\"\n__device__ int next = VALUE; __global__ void k(int* n) { *n = next++; }";
    let program = Program::new(source).include_dir(env::var("FOLDER").unwrap());
    let mut dev = 0.to_device(device).unwrap();
    // SAFETY: one thread writes one number.
    unsafe { program.kernel::<(*mut i32,)>(device, "k").unwrap().launch(ONE_THREAD, (&mut dev,)) }.unwrap();
    assert_eq!(i32::from_device(&dev).unwrap().to_string(), env::var("VALUE").unwrap());
}

/// Runs `work` if this is the new process, and otherwise `test`.
fn with_machine<F: Fn() + Copy + Sync>(work: F, test: impl FnOnce(&Machine, F)) {
    if memory::is_alone() { work() } else { test(&Machine::new(), work) }
}

#[test]
fn threads_compile_a_kernel_once_even_with_the_cache_off() {
    let work =
        || thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| use_the_kernel(&Device::host())))));
    with_machine(work, |machine, work| {
        machine.run(Some("off"), 1, work);
        machine.run(Some("off"), 1, work);
        assert_eq!((machine.compilations(), machine.entries().len()), (2, 0));
    });
}

#[test]
fn a_second_process_compiles_only_after_a_file_or_the_compiler_has_changed() {
    with_machine(
        || use_the_kernel(&Device::host()),
        |machine, work| {
            let compilations_after = |value| (machine.run(None, value, work), machine.compilations()).1;
            assert_eq!([compilations_after(1), compilations_after(1)], [1, 1]);
            machine.write("inner.h", "#define VALUE 2");
            assert_eq!([compilations_after(2), compilations_after(2)], [2, 2]);
            machine.install_compiler("second");
            assert_eq!(compilations_after(2), 3);
        },
    );
}

#[test]
fn processes_that_race_leave_one_entry_and_a_damaged_one_is_replaced() {
    with_machine(
        || use_the_kernel(&device()),
        |machine, work| {
            thread::scope(|scope| (0..3).for_each(|_| drop(scope.spawn(|| machine.run(None, 1, work)))));
            let [entry] = &machine.entries()[..] else { panic!("{:?}", machine.entries()) };
            let mut flipped = fs::read(entry).unwrap();
            *flipped.last_mut().unwrap() ^= 1;
            for damaged in [&flipped[..], &flipped[..flipped.len() / 2], &[]] {
                fs::write(entry, damaged).unwrap();
                machine.run(None, 1, work);
                assert!(fs::read(entry).unwrap() != damaged);
            }
        },
    );
}

#[test]
fn a_cache_that_cannot_be_made_or_that_others_can_write_is_not_used() {
    with_machine(
        || use_the_kernel(&Device::host()),
        |machine, work| {
            machine.run(machine.path("inner.h").to_str(), 1, work);
            machine.run(None, 1, work);
            let folder = machine.path("marshal-kernels");
            assert_eq!(fs::metadata(&folder).unwrap().permissions().mode() & 0o777, 0o700);
            fs::set_permissions(folder, Permissions::from_mode(0o777)).unwrap();
            machine.run(None, 1, work);
            assert_eq!(machine.compilations(), 3);
        },
    );
}

#[test]
fn the_oldest_entries_go_when_the_cache_is_full() {
    with_machine(
        || use_the_kernel(&device()),
        |machine, work| {
            machine.run(None, 1, work);
            for (age, name) in ["older.kernel", "oldest.kernel", "not-ours"].into_iter().enumerate() {
                let file = File::create(machine.path("marshal-kernels").join(name)).unwrap();
                file.set_len(200 << 20).unwrap();
                file.set_modified(SystemTime::now() - std::time::Duration::from_secs(100 << age)).unwrap();
            }
            machine.write("inner.h", "#define VALUE 2");
            machine.run(None, 2, work);
            let entries = machine.entries();
            assert!(entries.len() == 4 && !entries.iter().any(|entry| entry.ends_with("oldest.kernel")));
        },
    );
}

#[test]
fn a_header_is_followed_beside_a_copy_of_cub_or_a_toolkits_headers() {
    with_machine(
        || use_the_kernel(&device()),
        |machine, work| {
            fs::create_dir(machine.path("cub")).unwrap();
            for (value, neighbour) in [(2, "cub/cub.cuh"), (4, "driver_types.h")] {
                machine.write(neighbour, "");
                for value in [value, value + 1] {
                    machine.write("inner.h", &format!("#define VALUE {value}"));
                    machine.run(None, value, work);
                }
            }
        },
    );
}

#[test]
fn a_header_that_a_macro_names_is_read_again() {
    let (dir, device) = (tempfile::tempdir().unwrap(), device());
    let program = Program::new("#include NAME\n__global__ void k() {}")
        .define("NAME", "<own.h>")
        .include_dir(dir.path());
    fs::write(dir.path().join("own.h"), "").unwrap();
    program.kernel::<()>(&device, "k").unwrap();
    fs::write(dir.path().join("own.h"), "#error changed").unwrap();
    fails(program.kernel::<()>(&device, "k"), &["changed"]);
}
