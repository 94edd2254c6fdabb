//! Compiling and launching.

use marshal_runtime::{DeviceDeep, Error, LaunchConfig, Program, Result};

use crate::support::zoo::*;
use crate::support::*;

#[test]
fn a_kernels_writes_come_back_after_the_host_value_is_gone() -> Result<()> {
    #[derive(DeviceDeep)]
    struct Graph {
        adjacent: Vec<Vec<u32>>,
        distance: Vec<u32>,
        rounds: u32,
    }
    let source = "__global__ void relax(Graph* g, unsigned round) {
        unsigned node = blockIdx.x * blockDim.x + threadIdx.x;
        if (node >= g->adjacent.size() || atomicAdd(&g->distance[node], 0) != round) return;
        for (unsigned next : g->adjacent[node]) atomicMin(&g->distance[next], round + 1);
        atomicMax(&g->rounds, round + 1);
    }";
    let device = device();
    let adjacent = vec![vec![1, 2], vec![3], vec![3], vec![], vec![0]];
    let mut dev = Graph { adjacent, distance: vec![0, 9, 9, 9, 9], rounds: 0 }.to_device(&device)?;
    let relax = Program::new(source).kernel::<(*mut Graph, u32)>(&device, "relax")?;
    for round in 0..5 {
        // SAFETY: all shared accesses are atomic.
        unsafe { relax.launch(LaunchConfig::for_num_elems(5), (&mut dev, round)) }?;
    }
    let graph = Graph::from_device(&dev)?;
    assert_eq!((graph.distance, graph.rounds), (vec![0, 1, 1, 2, 9], 3));
    Ok(())
}

#[test]
fn every_kind_of_argument_arrives() -> Result<()> {
    let source = "namespace ns { template <int Scale>
        __global__ void sum(double* __restrict__ out, const Atom* __restrict__ atoms, const float* coord, const Structure* s,
                            char byte, long wide, Atom atom, Material material, Residue residue, const unsigned* numbers, Unit) {
            *out = Scale * (atoms[1].serial + coord[3] + s->step + byte + wide + atom.coord[1] + material.Glass.tint
                            + residue.atoms[2].serial + numbers[1]);
        } }";
    type Parameters = (
        *mut f64,
        *const Atom,
        *const f32,
        *const Structure,
        u8,
        i64,
        Atom,
        Material,
        Residue,
        *const u32,
        Unit,
    );
    let (device, value) = (device(), structure(5, 9));
    let sum = Program::new(source).kernel::<Parameters>(&device, "ns::sum<2>")?;
    let (dev, numbers) = (value.to_device(&device)?, [0u32, 1000].as_slice().to_device(&device)?);
    let (mut out, material) =
        (0.0.to_device(&device)?, Material::Glass { ior: 0.0, tint: 0.25 }.to_device(&device)?);
    let (atoms, coord) = (
        dev.field(|s| s.residues().at(2).atoms())?,
        dev.field(|s| s.residues().at(4).atoms().at(1).coord())?,
    );
    let (residue, atom) = (dev.field(|s| s.residues().at(4))?, value.residues[1].atoms[0].clone());
    let arguments = (
        &mut out,
        &atoms,
        &coord,
        &dev,
        10,
        100,
        atom,
        material.by_value(),
        residue.by_value(),
        numbers.elements(),
        Unit,
    );
    // SAFETY: one thread, within its arguments.
    unsafe { sum.launch(ONE_THREAD, arguments) }?;
    assert_eq!(f64::from_device(&out)?, 2.0 * (3.0 + 5.0 + 7.0 + 10.0 + 100.0 + 1.0 + 0.25 + 6.0 + 1000.0));
    Ok(())
}

#[test]
fn by_value_and_elements_are_never_stale() -> Result<()> {
    let source = "__global__ void by_value(marshal::Slice<int> v) { v[0] = v.len; } __global__ void first(int* v) { *v += 10; }";
    let (device, program) = (device(), Program::new(source));
    let mut dev = vec![0, 0, 0].to_device(&device)?;
    run(&mut dev, "marshal::Slice<int>", "v.data++; v.len--;");
    // SAFETY: one thread each, on the first element.
    unsafe {
        program.kernel::<(Vec<i32>,)>(&device, "by_value")?.launch(ONE_THREAD, (dev.by_value_mut(),))?;
        program.kernel::<(*mut i32,)>(&device, "first")?.launch(ONE_THREAD, (dev.elements_mut(),))?;
    }
    assert_eq!(Vec::from_device(&dev)?, [12, 0]);
    Ok(())
}

#[test]
fn a_launch_runs_every_thread_once_and_an_empty_one_none() -> Result<()> {
    let source = "__global__ void __launch_bounds__(64) count(unsigned long long* threads) { atomicAdd(threads, 1ull); }";
    let device = device();
    let (count, mut threads) =
        (Program::new(source).kernel::<(*mut u64,)>(&device, "count")?, 0u64.to_device(&device)?);
    // SAFETY: the one access is atomic.
    unsafe {
        count.launch_n(0, (&mut threads,))?;
        count.launch(LaunchConfig::for_num_elems(0), (&mut threads,))?;
        count.launch_n(1024, (&mut threads,))?;
        count.launch(
            LaunchConfig { grid_dim: (2, 3, 4), block_dim: (4, 3, 2), ..ONE_THREAD },
            (&mut threads,),
        )?;
        fails(
            count.launch(LaunchConfig { block_dim: (1025, 1, 1), ..ONE_THREAD }, (&mut threads,)),
            &["`count`", "(1025, 1, 1)"],
        );
        fails(
            count.launch(LaunchConfig { grid_dim: (1, 1 << 16, 1), ..ONE_THREAD }, (&mut threads,)),
            &["a grid of"],
        );
        fails(count.launch_n(usize::MAX, (&mut threads,)), &["no grid is that large"]);
    }
    assert_eq!(u64::from_device(&threads)?, 1024 + 24 * 24);
    Ok(())
}

#[test]
fn parameters_that_differ_from_the_signature_fail_to_compile() {
    let cases = [
        ("const Atom*", "Rust passes 2 parameter(s) to k"),
        ("const Atom*, float, int", "Rust passes 2 parameter(s) to k"),
        ("const Atom*, double", "parameter 2 of k is float in Rust"),
        ("const Atom*, int", "parameter 2 of k is float in Rust"),
        ("Atom*, float", "parameter 1 of k is const Atom* in Rust"),
        ("Atom, float", "parameter 1 of k is const Atom* in Rust"),
        ("const Point*, float", "parameter 1 of k is const Atom* in Rust"),
    ];
    for (parameters, message) in cases {
        let program = Program::new(format!("__global__ void k({parameters}) {{}}")).with::<Point>();
        fails(program.kernel::<(*const Atom, f32)>(&device(), "k"), &[message]);
    }
    // A float4 load needs an alignment that [f32; 4] does not have.
    fails(
        Program::new("__global__ void k(float4*) {}").kernel::<(*mut [f32; 4],)>(&device(), "k"),
        &["parameter 1"],
    );
    Program::new("__global__ void k(float3*, const void* const) {}")
        .kernel::<(*mut [f32; 3], *const u8)>(&device(), "k")
        .unwrap_err();
    Program::new("__global__ void k(float3*, const char* const) {}")
        .kernel::<(*mut [f32; 3], *mut u8)>(&device(), "k")
        .unwrap();
}

#[test]
fn compiler_messages_have_the_sources_own_line_numbers() {
    let device = device();
    let outcome = Program::new("// one\n__global__ void k(Atom* a) {\n a->missing = 1;\n}")
        .kernel::<(*mut Atom,)>(&device, "k");
    fails(outcome, &[if device.is_gpu() { "kernel.cu(3)" } else { "kernel.cu:3:" }, "missing"]);
    fails(Program::new("__global__ void k() {}").kernel::<()>(&device, "other"), &["`other`"]);
}

#[test]
fn source_reads_the_same_however_it_was_saved() -> Result<()> {
    let dir = tempfile::Builder::new().prefix("a folder; $(with) spaces").tempdir().unwrap();
    std::fs::write(dir.path().join("two.h"), "#define TWO 2\r\n").unwrap();
    let program = Program::new("\u{feff}#include \"sub/one.h\"\r\n#include \"two.h\"\r\n__global__ void k(int* v) { *v = ONE + TWO; } // é")
        .include_file("sub/one.h", "\u{feff}#define ONE 1")
        .include_dir(dir.path());
    let mut dev = 0.to_device(&device())?;
    // SAFETY: one thread, on its argument.
    unsafe { program.kernel::<(*mut i32,)>(&dev.device().clone(), "k")?.launch(ONE_THREAD, (&mut dev,)) }?;
    assert_eq!(i32::from_device(&dev)?, 3);
    Ok(())
}

#[test]
fn text_that_is_not_what_it_claims_is_refused() {
    let (device, program) = (device(), Program::new("__global__ void k() {}"));
    for name in ["", "k); int x = (1", "k\n#error", "k\0"] {
        fails(program.kernel::<()>(&device, name), &["is not the name of a C++ function"]);
    }
    for name in ["../escape.h", "/absolute.h", ""] {
        fails(
            program.clone().include_file(name, "").kernel::<()>(&device, "k"),
            &["must be a relative path"],
        );
    }
    fails(program.clone().include_dir("no such folder").kernel::<()>(&device, "k"), &["no such folder"]);
    fails(Program::new("\n\0").kernel::<()>(&device, "k"), &["NUL", "line 2"]);
}

#[test]
fn a_handle_from_another_device_is_an_error() -> Result<()> {
    let (ours, mut theirs) = (device(), 1.to_device(&device())?);
    let kernel = Program::new("__global__ void k(int*) {}").kernel::<(*mut i32,)>(&ours, "k")?;
    // SAFETY: it does nothing.
    unsafe {
        assert!(matches!(kernel.launch_n(1, (&mut theirs,)), Err(Error::WrongDevice)));
        kernel.launch_n(1, (&mut 1.to_device(&ours.with_threads(2))?,))
    }
}
