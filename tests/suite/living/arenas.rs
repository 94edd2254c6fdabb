//! Kernels that allocate.

use marshal_runtime::{Arena, DeviceDeep, Error, Header, Program, Result};

use super::moved;
use crate::support::any::Wide;
use crate::support::walkers::{SMALL_GRID, agree, devices, saved};
use crate::support::*;

#[derive(DeviceDeep, Clone, PartialEq)]
struct Link {
    name: String,
    wide: Vec<Wide>,
    next: Option<Box<Link>>,
}

#[derive(DeviceDeep, Clone, PartialEq)]
struct Job {
    arena: Arena,
    rows: Vec<Vec<u32>>,
    list: Option<Box<Link>>,
}

fn job(bytes: usize, rows: usize) -> Job {
    Job { arena: Arena::new(bytes), rows: vec![vec![1]; rows], list: None }
}

const BUILD: &str = r#"
    CHECK(v.arena.resize(v.rows, 3) && v.arena.resize(v.rows[0], 3) && v.arena.resize(v.rows[0], 2));
    for (int i = 0; i < 9; i++) CHECK(v.arena.push(v.rows[2], i));
    CHECK(v.arena.resize(v.rows[2], 2) && v.arena.resize(v.rows[2], 4));
    for (int i = 0; i < 2; i++) {
        Link* link = v.arena.make<Link>();
        CHECK(v.arena.resize(link->wide, 1) && (marshal::Size)link->wide.data % 32 == 0);
        for (int j = 0; j < 8 * i; j++) CHECK(v.arena.push(link->name, 'a' + j) && link->name.data[j + 1] == 0);
        link->next = v.list, v.list = link;
    }"#;

fn built(bytes: usize) -> Job {
    let link = |name: &str, next| Some(Box::new(Link { name: name.into(), wide: vec![Wide(0)], next }));
    Job {
        rows: vec![vec![1, 0], vec![], vec![0, 1, 0, 0]],
        list: link("abcdefgh", link("", None)),
        ..job(bytes, 0)
    }
}

#[test]
fn what_a_kernel_builds_is_read_moved_and_edited_like_any_value() -> Result<()> {
    for device in devices() {
        let mut dev = job(1 << 20, 1).to_device(&device)?;
        run(&mut dev, "Job", BUILD);
        assert!(Job::from_device(&dev)? == built(1 << 20) && saved(&dev).len() < 1024);
        let mut expected = built(1 << 20);
        expected.rows[2].extend([5, 6]);
        for mut copy in moved(&dev)? {
            copy.edit(|e| e.field(|job| job.rows().at(2)).push(&5))?;
            run(&mut copy, "Job", "CHECK(v.arena.push(v.rows[2], 6));");
            assert!(Job::from_device(&copy)? == expected);
        }
    }
    Ok(())
}

#[test]
fn both_walkers_agree_on_an_arena() -> Result<()> {
    let mut dev = job(1 << 16, 1).to_device(&single_device())?;
    for body in [BUILD, "CHECK(!v.arena.resize(v.rows[1], 1 << 20));"] {
        run(&mut dev, "Job", body);
        assert_eq!(agree(&mut dev, SMALL_GRID, body), [true; 3]);
    }
    Ok(())
}

#[test]
fn many_threads_allocate_at_once_and_only_used_bytes_cross_the_bus() -> Result<()> {
    const FILL: &str = "__global__ void fill(Job* job) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        for (unsigned j = 0; j < i % 7 && i < job->rows.size(); j++) job->arena.push(job->rows[i], i + j);
    }";
    let (device, count) = (single_device(), 20_000);
    let (mut job, mut dev) = (job(64 << 20, count), None);
    let (up, _) = traffic(&device, || dev = job.to_device(&device).ok());
    let mut dev = dev.unwrap();
    // SAFETY: each thread pushes to its own row.
    unsafe { Program::new(FILL).kernel::<(*mut Job,)>(&device, "fill")?.launch_n(count, (&mut dev,)) }?;
    let (_, down) = traffic(&device, || dev.read_into(&mut job).unwrap());
    let rows = Vec::from_iter((0..count as u32).map(|i| Vec::from_iter([1].into_iter().chain(i..i + i % 7))));
    assert!(job.rows == rows && dev.field(|job| job.rows())?.read()? == rows);
    assert!(up < 1 << 20 && down < 4 << 20, "{up} and {down}");
    Ok(())
}

#[test]
fn a_long_list_is_read_in_few_copies() -> Result<()> {
    let mut dev = job(8 << 20, 0).to_device(&device())?;
    run(
        &mut dev,
        "Job",
        "for (int i = 0; i < 2000; i++) { Link* link = v.arena.make<Link>(); link->next = v.list, v.list = link; }",
    );
    let before = dev.device().counters().copies;
    let job = Job::from_device(&dev)?;
    assert_eq!(std::iter::successors(job.list.as_deref(), |link| link.next.as_deref()).count(), 2000);
    assert!(dev.device().counters().copies - before < 500);
    Ok(())
}

#[test]
fn a_full_arena_says_what_was_wanted_until_an_update_empties_it() -> Result<()> {
    for device in devices() {
        let mut dev = job(60, 2).to_device(&device)?;
        run(
            &mut dev,
            "Job",
            "CHECK(v.arena.resize(v.rows[0], 10) && !v.arena.resize(v.rows[1], 10) && !v.arena.make<Link>());",
        );
        for copy in moved(&dev)?.iter().chain([&dev]) {
            let mut back = job(0, 0);
            let error = copy.read_into(&mut back).unwrap_err();
            assert!(
                matches!(&error, Error::Overflow { path, wanted: 120, capacity: 64, .. } if path == "arena"),
                "{error}"
            );
            assert!(error.to_string().contains("120 bytes") && back.rows.iter().map(Vec::len).eq([10, 1]));
        }
        dev.update(&job(60, 2))?;
        run(
            &mut dev,
            "Job",
            "CHECK(v.arena.resize(v.rows[1], 16) && v.rows[1][0] == 1 && v.rows[1][5] == 0);",
        );
        assert_eq!(Job::from_device(&dev)?.rows[1].len(), 16);
    }
    Ok(())
}

#[test]
fn a_damaged_arena_is_an_error() -> Result<()> {
    for device in devices() {
        for change in ["v.arena.used = nullptr;", "v.arena.capacity = 1 << 30;", "v.arena.capacity = ~0ull;"]
        {
            let mut dev = job(64, 1).to_device(&device)?;
            run(&mut dev, "Job", change);
            fails(Job::from_device(&dev), &["`arena`"]);
            fails(dev.compact(), &["`arena`"]);
        }
    }
    fails(job(usize::MAX, 0).to_device(&device()), &["`arena`", "16 TiB"]);
    Ok(())
}

#[test]
fn only_a_header_with_an_arena_declares_one() -> Result<()> {
    let has_arena = |header: Header| header.render().map(|text| text.contains("struct Arena"));
    assert!(has_arena(Header::new().with::<Job>())? && !has_arena(Header::new().with::<Link>())?);
    Ok(())
}

#[test]
fn what_is_in_a_small_separate_arena_stays_aligned_in_one_allocation() -> Result<()> {
    let mut dev = job(1024, 1).to_device(&device().with_placement(marshal_runtime::Placement::Separate))?;
    run(&mut dev, "Job", BUILD);
    assert!(Job::from_device(&dev.copy_to(&single_device())?)? == built(1024));
    Ok(())
}
