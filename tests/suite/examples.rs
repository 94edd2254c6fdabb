//! Runs the examples as a user would. Each checks its own result.

use std::path::Path;
use std::process::{Command, Output};

use crate::support::*;

/// Cargo and the bundle both keep `examples` beside the folder of this binary.
fn example(name: &str) -> Command {
    let path = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples").join(name);
    assert!(path.exists(), "{path:?} is not built; run `cargo test --workspace`");
    Command::new(path)
}

#[track_caller]
fn prints(command: &mut Command, lines: &[&str]) {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let stdout = String::from_utf8(stdout).unwrap();
    assert!(status.success(), "{stdout}{}", String::from_utf8_lossy(&stderr));
    assert!(lines.iter().all(|line| stdout.contains(line)), "expected {lines:?} in:\n{stdout}");
}

#[track_caller]
fn refuses(command: &mut Command, cause: &str) {
    let Output { status, stderr, .. } = command.output().unwrap();
    let stderr = String::from_utf8(stderr).unwrap();
    assert!(
        status.code() == Some(1) && stderr.lines().count() == 1 && stderr.contains(cause),
        "{status}: {stderr}"
    );
}

#[test]
fn protein_runs_on_the_chosen_device() {
    prints(&mut example("protein"), &[&format!("device: {}", device()), "residues: 2000"]);
}

#[test]
fn setup_says_what_it_finds_and_what_is_missing() {
    prints(&mut example("setup"), &["driver: ", "NVRTC", "toolkit headers: ", "host compiler: `"]);
    let mut broken = example("setup");
    broken.env("CXX", "no-such-compiler").env("MARSHAL_NVRTC", "/nowhere");
    prints(
        &mut broken,
        &["`no-such-compiler` did not start", "no NVRTC was found", "MARSHAL_NVRTC: /nowhere"],
    );
}

#[test]
fn overflow_takes_one_allocation() {
    prints(
        example("overflow").env("MARSHAL_PLACEMENT", "single"),
        &["counters checked: 2500000", "device allocations: 1\n"],
    );
}

#[test]
fn soa_takes_its_columns_from_the_command_line() {
    prints(example("soa").args(["u8", "f64", "u8"]), &["10000 sums", "u8, f64, u8 checked", "500 series"]);
}

#[test]
fn md_sorts_with_thrust_where_it_can() {
    let has_thrust = device().is_gpu() && has_nvcc();
    prints(
        &mut example("md"),
        &[if has_thrust { "thrust::sort_by_key" } else { "standard library" }, "step 300: 4000 atoms"],
    );
}

#[test]
fn coalesce_times_both_layouts() {
    prints(&mut example("coalesce"), &["records: ", "columns: "]);
}

#[test]
fn bfs_finds_the_distances_that_the_cpu_does() {
    prints(&mut example("bfs"), &["distances checked: 200000"]);
}

#[test]
fn raytrace_saves_the_picture_that_the_cpu_draws() {
    let dir = tempfile::tempdir().unwrap();
    let picture = dir.path().join("out.png");
    prints(example("raytrace").arg(&picture).arg("120"), &["frames checked: 3", "2 meshes"]);
    let reader =
        png::Decoder::new(std::io::Cursor::new(std::fs::read(picture).unwrap())).read_info().unwrap();
    assert_eq!(reader.info().size(), (120, 60));
}

/// Made up: a shared atom and two alternates, an insertion code, a water, and a second model.
const PDB: &str = "\
MODEL        1
ATOM      1  N   GLY A   1       1.000   0.000   0.000  1.00 10.00           N
ATOM      2  CA AGLY A   1       2.000   5.000   0.000  0.50 10.00           C
ATOM      3  CA BGLY A   1       3.000   0.000   0.000  0.50 10.00           C
ATOM      4  N   ALA A   1A      4.000   0.000   0.000  1.00 10.00           N
HETATM    5  O   HOH B   1       5.000   0.000  -1.000  1.00 10.00           O
ENDMDL
MODEL        2
ATOM      1  N   GLY A   1      90.000   0.000   0.000  1.00 10.00           N
ENDMDL
END
";

fn protein_on(dir: &Path, contents: impl AsRef<[u8]>) -> Command {
    std::fs::write(dir.join("input.pdb"), contents).unwrap();
    let mut command = example("protein");
    command.arg(dir.join("input.pdb"));
    command
}

#[test]
fn protein_reads_the_first_model_however_the_file_was_saved() {
    let dir = tempfile::tempdir().unwrap();
    let windows = format!("\u{feff}{}", PDB.replace('\n', "\r\n"));
    for contents in [
        PDB.as_bytes(),
        windows.as_bytes(),
        PDB.replace('\n', "\r").as_bytes(),
        &[b"REMARK   1 \xc5ngstr\xf6m\n", PDB.as_bytes()].concat(),
    ] {
        prints(
            &mut protein_on(dir.path(), contents),
            &["residues: 3\n", "atoms: 5\n", "centre: 3.0000 1.0000 -0.2000"],
        );
    }
}

#[test]
fn protein_refuses_an_unreadable_file_in_one_line() {
    let dir = tempfile::tempdir().unwrap();
    refuses(example("protein").arg(dir.path().join("missing.pdb")), "missing.pdb");
    for contents in [&b""[..], b"just some text\n", &[0xff, 0, 0x80, 10, 1]] {
        refuses(&mut protein_on(dir.path(), contents), "input.pdb");
    }
    refuses(&mut protein_on(dir.path(), PDB.replace("4.000", "four.")), "line 5");
}

#[test]
fn a_missing_tool_or_bad_setting_says_what_to_do() {
    let overflow = |device: &str| {
        let mut command = example("overflow");
        command.env("MARSHAL_DEVICE", device).env("RUST_BACKTRACE", "0");
        command
    };
    refuses(overflow("host").env("CXX", "no-such-compiler"), "install g++ or clang++");
    refuses(&mut overflow("gpu"), "`host`, `cuda` or `cuda:N`");
    let has_driver =
        marshal_runtime::Device::cuda(0).err().is_none_or(|error| !error.to_string().contains("libcuda"));
    refuses(
        &mut overflow("cuda:99"),
        if has_driver { "there is no GPU 99" } else { "install NVIDIA's GPU driver" },
    );
}

#[test]
fn scene_matches_the_cpu_after_its_edits() {
    prints(&mut example("scene"), &["bodies checked: 500"]);
}

#[test]
fn neighbours_grows_its_arena_and_matches_the_cpu() {
    prints(&mut example("neighbours"), &["16384 bytes were too few", "lists checked: 3000"]);
}
