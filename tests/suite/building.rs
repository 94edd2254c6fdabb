//! What `Program` hands to the compiler.

use std::fs;

use marshal_runtime::{DeviceDeep, Program};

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
