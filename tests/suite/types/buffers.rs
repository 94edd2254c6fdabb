//! What kernels fill: `capacity`, `Scratch` and `DevicePointer`.

use marshal_runtime::{DeviceDeep, DevicePointer, Error, Program, Scratch};

use crate::support::*;

#[derive(DeviceDeep, Debug, PartialEq)]
struct Search {
    #[device(skip)]
    room: usize,
    #[device(capacity = room)]
    hits: Vec<u32>,
}

/// Has `threads` threads push their numbers to a buffer that starts with one element.
fn push(threads: u32, room: usize) -> marshal_runtime::Result<(Search, u32)> {
    let source = "__global__ void push(Search* s, unsigned n, unsigned* refused) {
        unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i < n && !s->hits.push(i + 1)) atomicAdd(refused, 1);
    }";
    let device = device();
    let kernel = Program::new(source).kernel::<(*mut Search, u32, *mut u32)>(&device, "push")?;
    let (mut dev, mut refused) = (Search { room, hits: vec![0] }.to_device(&device)?, 0.to_device(&device)?);
    // SAFETY: `push` gives each thread a place of its own.
    unsafe { kernel.launch_n(threads as usize, (&mut dev, threads, &mut refused)) }?;
    let refused = u32::from_device(&refused)?;
    assert_eq!(refused as usize, (threads as usize + 1).saturating_sub(room));
    assert_eq!(dev.field(|s| s.hits())?.read().is_ok(), refused == 0);
    Ok((Search::from_device(&dev)?, refused))
}

#[test]
fn read_back_returns_what_was_pushed() {
    for (threads, room) in [(5, 6), (5, 100), (100_000, 1_000_000)] {
        let mut hits = push(threads, room).unwrap().0.hits;
        hits.sort_unstable();
        assert!(hits.into_iter().eq(0..=threads));
    }
}

#[test]
fn an_overflow_says_how_much_room_was_wanted() {
    let error = push(1000, 10).unwrap_err();
    assert!(matches!(&error, Error::Overflow { wanted: 1001, capacity: 10, .. }));
    fails(Err::<(), _>(error), &["`hits`", "1001", "10"]);
}

#[test]
fn size_is_clamped_and_clear_forgets_an_overflow() {
    let body =
        "CHECK(v.hits.push(1) && !v.hits.push(2) && v.hits.size() == 2 && v.hits.end() == v.hits.data + 2);
        v.hits.clear(); CHECK(v.hits.empty() && v.hits.push(3));";
    assert_eq!(after(&Search { room: 2, hits: vec![0] }, "Search", body).unwrap().hits, [3]);
    fails(
        after(&Search { room: 0, hits: vec![] }, "Search", "CHECK(!v.hits.push(1));"),
        &["wanted room for 1"],
    );
}

#[test]
fn spare_room_is_zero_and_does_not_cross_the_bus() {
    let device = device();
    let mut dev = Search { room: 1 << 22, hits: vec![7; 1 << 22] }.to_device(&device).unwrap();
    let (up, down) = traffic(&device, || {
        dev.update(&Search { room: 1 << 22, hits: vec![1, 2] }).unwrap();
        assert_eq!(Search::from_device(&dev).unwrap().hits, [1, 2]);
    });
    assert!(up < 1000 && down < 1000, "{up} and {down} bytes");
    run(&mut dev, "Search", "CHECK(v.hits.data[2] == 0 && v.hits.data[v.hits.capacity - 1] == 0);");
}

#[test]
fn a_capacity_can_be_any_expression_over_the_fields() {
    #[derive(DeviceDeep, PartialEq)]
    struct Graph {
        rows: Vec<Vec<u8>>,
        spare: u8,
        #[device(capacity = rows.iter().map(|rows| rows.len()).sum::<usize>() + spare as usize)]
        names: Vec<String>,
    }
    let graph = |spare| Graph { rows: vec![vec![1, 2]], spare, names: vec!["a".to_owned(); 3] };
    let back = after(&graph(2), "Graph", "CHECK(v.names.capacity == 4); v.names.push(v.names[0]);").unwrap();
    assert_eq!(back.names, ["a"; 4]);
    round_trip(&(0..5000).map(|_| graph(9)).collect::<Vec<_>>());
    fails(graph(0).to_device(&device()), &["`names`", "3 elements, but its capacity is 2"]);
    fails(Search { room: usize::MAX, hits: vec![] }.device_size(), &["`hits`", "16 TiB"]);
}

#[derive(DeviceDeep, Debug, PartialEq)]
struct Solver {
    input: Vec<u32>,
    work: Scratch<u32>,
}

#[test]
fn scratch_is_never_copied_and_outlasts_an_update_of_the_same_shape() {
    const LEN: usize = 1 << 24;
    let (device, solver) =
        (device(), |input: &[u32]| Solver { input: input.to_vec(), work: Scratch::zeroed(LEN) });
    let last = |dev: &marshal_runtime::OnDevice<Solver>| {
        dev.field(|s| s.work().at(LEN - 1)).unwrap().read().unwrap()
    };
    let mut dev = solver(&[1]).to_device(&device).unwrap();
    run(&mut dev, "Solver", "CHECK(v.work[0] == 0); v.work[v.work.len - 1] += 5;");
    dev.update(&solver(&[2])).unwrap();
    dev.field_mut(|s| s).unwrap().write(&solver(&[3])).unwrap();
    assert_eq!((Solver::from_device(&dev).unwrap(), last(&dev)), (solver(&[3]), 5));

    dev.update(&solver(&[4; 100])).unwrap();
    assert_eq!(last(&dev), 0);
    let counters = device.counters();
    assert!(counters.uploaded_bytes + counters.downloaded_bytes < 4000, "{counters:?}");

    run(&mut dev, "Solver", "v.work[v.work.len - 1] = 6;");
    dev.reserve(1 << 20).unwrap();
    assert_eq!(last(&dev), 6);
}

#[test]
fn a_device_pointer_reaches_another_allocation_and_is_not_followed() {
    let device = device();
    let mut theirs = (0u64, 7u32).to_device(&device).unwrap();
    run(&mut theirs, "Tuple_u64_u32", "v._0 = (unsigned long long)&v._1;");
    let pointer = DevicePointer::<u32>::new(DeviceDeep::from_device(&theirs).unwrap().0);
    let mut ours = vec![pointer, DevicePointer::NULL].to_device(&device).unwrap();
    run(&mut ours, "marshal::Slice<unsigned*>", "CHECK(!v[1]); *v[0] += 1; v[1] = (unsigned*)3;");
    ours.reserve(1).unwrap();
    assert_eq!(Vec::from_device(&ours).unwrap(), [pointer, DevicePointer::new(3)]);
    assert_eq!(DeviceDeep::from_device(&theirs).unwrap().1, 8);
}
