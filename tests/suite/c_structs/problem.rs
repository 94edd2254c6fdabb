//! One C struct with every kind of pointer, from owned fields and from raw ones.

use std::ffi::{CString, c_char};
use std::ptr;

use marshal_runtime::{DeviceDeep, OnDevice, Program, Result, Scratch};

use super::{compiled, devices};
use crate::support::*;

#[derive(DeviceDeep, Clone, Copy, Debug, PartialEq)]
#[device(cpp = "Feature", include = "pointers.h")]
#[repr(C)]
struct Feature {
    index: i32,
    value: f64,
}

#[derive(DeviceDeep, Clone, Debug, PartialEq)]
#[device(cpp = "Problem", include = "pointers.h")]
pub struct Owned {
    name: CString,
    samples: i32,
    classes: i32,
    #[device(len = samples, rows(until = |feature| feature.index == -1))]
    features: Vec<Vec<Feature>>,
    #[device(len = samples, rows(len = classes))]
    scores: Vec<Vec<f64>>,
    #[device(len = samples)]
    pub degrees: Vec<i32>,
    #[device(len = samples, rows(len = |i| degrees[i]))]
    pub neighbours: Vec<Vec<i32>>,
    #[device(len = samples)]
    weights: Option<Vec<f64>>,
    #[device(len = samples)]
    work: Scratch<f64>,
    #[device(len = classes)]
    labels: Vec<CString>,
    #[device(len = samples)]
    axes: [Vec<f32>; 2],
}

#[derive(DeviceDeep)]
#[device(cpp = "Problem", include = "pointers.h")]
struct Raw {
    #[device(unsafe(c_str))]
    name: *const c_char,
    samples: i32,
    classes: i32,
    #[device(unsafe(len = samples, rows(until = |feature| feature.index == -1)))]
    features: *mut *mut Feature,
    #[device(unsafe(len = samples, rows(len = classes)))]
    scores: *mut *mut f64,
    #[device(unsafe(len = samples))]
    degrees: *mut i32,
    #[device(unsafe(len = samples, rows(len = |i| degrees[i])))]
    neighbours: *mut *mut i32,
    #[device(unsafe(len = samples), nullable)]
    weights: *mut f64,
    #[device(scratch, len = samples)]
    work: *mut f64,
    #[device(unsafe(len = classes, rows(c_str)))]
    labels: *mut *mut c_char,
    #[device(unsafe(len = samples))]
    axes: [*mut f32; 2],
}

shareable!(Raw);

pub fn problem(samples: i32, is_weighted: bool) -> Owned {
    let features = |i| (0..i % 23).chain([-1]).map(|index| Feature { index, value: 0.5 }).collect();
    let len = samples as usize;
    Owned {
        name: c"iris".into(),
        samples,
        classes: 2,
        features: (0..samples).map(features).collect(),
        scores: vec![vec![0.0; 2]; len],
        degrees: (0..samples).map(|i| i % 5).collect(),
        neighbours: (0..samples).map(|i| (0..i % 5).collect()).collect(),
        weights: is_weighted.then(|| vec![2.0; len]),
        work: Scratch::zeroed(len),
        labels: vec![c"red".into(), c"".into()],
        axes: [vec![1.0; len], vec![0.0; len]],
    }
}

/// What pointers.cu makes of `problem`, and its `work`.
fn scored(mut problem: Owned) -> (Owned, Vec<f64>) {
    let mut work = Vec::new();
    for i in 0..problem.samples as usize {
        let sum = 0.5 * (problem.features[i].len() - 1) as f64
            + f64::from(problem.neighbours[i].iter().sum::<i32>());
        work.push(sum * problem.weights.as_ref().map_or(1.0, |weights| weights[i]));
        problem.features[i].iter_mut().rev().skip(1).for_each(|feature| feature.value = -0.5);
        problem.neighbours[i].iter_mut().for_each(|neighbour| *neighbour += 1);
        problem.scores[i] = vec![work[i] + 7.0, work[i] + 4.0];
        problem.axes[1][i] = 2.0;
    }
    problem.labels[0] = c"Red".into();
    (problem, work)
}

fn program(kernel: &str) -> Program {
    Program::new(include_str!("../../../kernels/tests/pointers.cu").replace("score(", &format!("{kernel}(")))
        .include_file("pointers.h", include_str!("../../../kernels/tests/pointers.h"))
}

fn score<T: DeviceDeep>(dev: &mut OnDevice<T>, samples: i32) -> Result<()> {
    let kernel = program("score").kernel::<(*mut T,)>(dev.device(), "score")?;
    // SAFETY: each thread checks its index and writes only its own sample.
    unsafe { kernel.launch_n(samples as usize, (dev,)) }
}

#[test]
fn the_kernel_runs_on_owned_fields() -> Result<()> {
    for (device, (samples, is_weighted)) in
        devices().iter().flat_map(|device| [(device, (3, false)), (device, (200, true))])
    {
        let mut value = problem(samples, is_weighted);
        let (expected, work) = scored(value.clone());
        let mut dev = problem(7, !is_weighted).to_device(device)?;
        dev.update(&value)?;
        score(&mut dev, samples)?;
        assert_eq!(Owned::from_device(&dev)?, expected);
        dev.reserve(1 << 16)?;
        dev.read_into(&mut value)?;
        assert_eq!(value, expected);
        dev.update(&value)?;
        assert_eq!(dev.field(|problem| problem.work())?.read()?, work, "an update keeps a scratch array");
        dev.field_mut(|problem| problem)?.write(&problem(samples, is_weighted))?;
        assert_eq!(Owned::from_device(&dev)?, problem(samples, is_weighted));
        assert!(dev.report()?.to_string().contains("neighbours[]"));
    }
    Ok(())
}

#[test]
fn a_large_value_is_shared_among_threads() -> Result<()> {
    let value = problem(many(40_000) as i32, true);
    let mut dev = value.to_device(&device())?;
    score(&mut dev, value.samples)?;
    assert!(Owned::from_device(&dev)? == scored(value).0);
    Ok(())
}

fn table<T>(rows: &mut [Vec<T>]) -> Vec<*mut T> {
    rows.iter_mut().map(Vec::as_mut_ptr).collect()
}

#[test]
fn the_kernel_runs_on_raw_pointers() -> Result<()> {
    for (device, (samples, is_weighted)) in
        devices().iter().flat_map(|device| [(device, (3, false)), (device, (200, true))])
    {
        let mut host = problem(samples, is_weighted);
        let (expected, work) = scored(host.clone());
        let mut labels = [b"red\0".to_vec(), vec![0]];
        let mut tables = (
            table(&mut host.features),
            table(&mut host.scores),
            table(&mut host.neighbours),
            table(&mut labels),
        );
        let mut raw = Raw {
            name: host.name.as_ptr(),
            samples,
            classes: 2,
            features: tables.0.as_mut_ptr(),
            scores: tables.1.as_mut_ptr(),
            degrees: host.degrees.as_mut_ptr(),
            neighbours: tables.2.as_mut_ptr(),
            weights: host.weights.as_mut().map_or(ptr::null_mut(), Vec::as_mut_ptr),
            work: ptr::null_mut(),
            labels: tables.3.as_mut_ptr().cast(),
            axes: host.axes.each_mut().map(Vec::as_mut_ptr),
        };
        let mut dev = raw.to_device(device)?;
        score(&mut dev, samples)?;
        dev.read_into(&mut raw)?;
        dev.update(&raw)?;
        assert_eq!(dev.field(|raw| raw.work())?.read()?, work);
        assert_eq!(dev.field(|raw| raw.neighbours().at(2))?.read()?, [1, 2]);
        assert_eq!(&*dev.field(|raw| raw.name())?.read()?, c"iris");
        assert!(raw.work.is_null());
        host.labels = labels.map(|label| CString::from_vec_with_nul(label).unwrap()).into();
        assert_eq!(host, expected);
    }
    Ok(())
}

#[test]
fn field_paths_reach_every_array() -> Result<()> {
    for device in devices() {
        let mut value = problem(30, true);
        let mut dev = value.to_device(&device)?;
        assert_eq!(dev.field(|p| p.features().at(22))?.read()?, value.features[22]);
        assert_eq!(dev.field(|p| p.labels())?.read()?, value.labels);
        assert_eq!(dev.field(|p| p.scores())?.len(), 30);
        dev.field_mut(|p| p.scores().at(29))?.write(&[1.0, 2.0])?;
        dev.field_mut(|p| p.neighbours().at(4).at(3))?.write(&9)?;
        dev.field_mut(|p| p.features().at(2).at(1).value())?.write(&8.0)?;
        dev.field_mut(|p| p.weights().some().range(..1))?.write(&[7.0])?;
        dev.field_mut(|p| p.axes().at(1).at(5))?.write(&6.0)?;
        dev.field_mut(|p| p.name())?.write(c"rose")?;
        (value.scores[29], value.neighbours[4][3], value.features[2][1].value) = (vec![1.0, 2.0], 9, 8.0);
        (value.weights.as_mut().unwrap()[0], value.axes[1][5], value.name) = (7.0, 6.0, c"rose".into());
        assert_eq!(Owned::from_device(&dev)?, value);
    }
    Ok(())
}

#[test]
fn nvrtc_takes_both_mirrors() -> Result<()> {
    compiled::<(*mut Owned,)>(&program("k"))
        .into_iter()
        .chain(compiled::<(*mut Raw,)>(&program("k")))
        .collect()
}
