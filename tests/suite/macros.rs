//! The user's macros and headers reach only the user's code.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use marshal_runtime::{DeviceDeep, Header, Program};

use crate::support::*;

#[derive(DeviceDeep, Default)]
#[allow(non_snake_case)]
struct Grid {
    N: u32,
    cells: BTreeMap<u8, [f32; 2]>,
    #[device(soa)]
    columns: Vec<(u8, Option<u8>)>,
}

/// What the kernel `k` of `program` writes to its second parameter.
#[track_caller]
fn result_of(program: Program) -> u32 {
    let device = device();
    let kernel =
        program.kernel::<(*const Grid, *mut u32)>(&device, "k").unwrap_or_else(|error| panic!("{error}"));
    let (grid, mut out) = (Grid::default().to_device(&device).unwrap(), 0.to_device(&device).unwrap());
    // SAFETY: one thread writes one number.
    unsafe { kernel.launch(ONE_THREAD, (&grid, &mut out)) }.unwrap();
    u32::from_device(&out).unwrap()
}

fn kernel(body: &str) -> String {
    format!("__global__ void k(const Grid*, unsigned* out) {{ {body} }}\n")
}

/// Every name in the header, and some of the compilers' own, but for those that `kernel` uses.
fn names() -> BTreeSet<String> {
    let text = Header::new().with::<Grid>().render().unwrap()
        + " T Member Takes value compare x y1 gamma dim3 Trap run";
    let taken = |word: &str| {
        ["Grid", "const", "unsigned", "void", "k", "out", "and", "or", "not", "defined", "stdout"]
            .contains(&word)
            || word.starts_with("MARSHAL_")
            // CUDA's own `__host__`, `__device__` and `__global__` are made of these.
            || ["host", "device", "global"].contains(&word)
    };
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.filter(|word| word.starts_with(char::is_alphabetic) && !taken(word)).map(str::to_owned).collect()
}

#[test]
fn a_macro_can_have_any_name_that_marshal_uses() {
    let source = kernel("*out = N * T;");
    assert_eq!(
        result_of(names().into_iter().fold(Program::new(&source), |program, name| program.define(name, 4))),
        16
    );
    let macros: String = names().iter().map(|name| format!("#define {name} 3\n")).collect();
    assert_eq!(result_of(Program::new(macros + &source)), 9);
}

#[test]
fn a_header_compiles_with_a_macro_for_every_letter() {
    let dir = tempfile::tempdir().unwrap();
    let header = crate::released::types::header().render().unwrap();
    std::fs::write(dir.path().join("main.cpp"), header + "static_assert(N + T == 8);").unwrap();
    std::fs::write(dir.path().join("foreign.h"), crate::released::FILES[1].1).unwrap();
    let macros = ('A'..='Z').map(|name| format!("-D{name}=4"));
    let mut compiler = Command::new("c++");
    let output = compiler
        .args(["-std=c++17", "-fsyntax-only", "main.cpp"])
        .args(macros)
        .current_dir(&dir)
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn macros_reach_the_users_own_declarations_and_the_kernels_name() {
    #[derive(DeviceDeep)]
    #[device(cpp = "Point", include = "point.h")]
    struct Point {
        at: [f32; 3],
    }
    let source = "template <int Count> __global__ void k(Point* point) { point->at[Count - 1] = 1; }";
    let program = Program::new(source).include_file("point.h", "struct Point { T at[N]; };");
    let program = program.define("N", 3).define("T", "float").define("at", "position");
    program.kernel::<(*mut Point,)>(&device(), "k<N>").unwrap();
}

#[test]
fn a_macros_value_stays_on_its_line() {
    let program = Program::new(kernel("*out = B + D;"))
        .define("A", "\\")
        .define("B", 1)
        .define("C", "/*")
        .define("D", 2);
    assert_eq!(result_of(program), 3);
}

#[test]
fn a_macro_cannot_hide_a_parameter_of_another_type() {
    let program = Program::new("#define float double\n__global__ void k(float) {}");
    fails(program.kernel::<(f32,)>(&device(), "k"), &["parameter 1 of k is float in Rust"]);
}

#[test]
fn an_empty_standard_header_takes_nothing_away() {
    let headers = ["assert.h", "cmath", "math.h", "stddef.h", "stdio.h", "stdlib.h", "string.h"];
    let includes: String = headers.iter().map(|name| format!("#include <{name}>\n")).collect();
    let program = Program::new(includes + &kernel(r#"*out = sqrtf(16); if (*out != 4) printf("wrong");"#))
        .check_bounds();
    assert_eq!(
        result_of(headers.iter().fold(program.clone(), |program, name| program.include_file(*name, ""))),
        4
    );

    let dir = tempfile::tempdir().unwrap();
    headers.iter().for_each(|name| std::fs::write(dir.path().join(name), "").unwrap());
    assert_eq!(result_of(program.include_dir(dir.path())), 4);
}
