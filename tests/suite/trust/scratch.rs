//! A scratch array's contents belong to its field, whatever kernels have swapped.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

use fastrand::Rng;
use marshal_runtime::{Adapter, DeviceDeep, OnDevice, Placement, Program, Scratch};

use crate::support::*;

#[derive(DeviceDeep, Clone)]
enum Part {
    Work(Scratch<u32>),
    Plain(Vec<u32>),
    Many(Vec<Part>),
    Adapted(#[device(with = Lent)] Box<[Part]>),
    Table(#[device(soa)] Vec<(u8, Part)>),
    Keyed(BTreeMap<u8, Part>),
    Two(Box<Part>, Arc<Part>),
}

struct Lent;

impl Adapter<Box<[Part]>> for Lent {
    type Stored<'a> = Cow<'a, [Part]>;

    fn store(parts: &Box<[Part]>) -> Cow<'_, [Part]> {
        Cow::Borrowed(parts)
    }

    fn restore(parts: Cow<'static, [Part]>) -> Result<Box<[Part]>, String> {
        Ok(parts.into())
    }

    fn placeholder() -> Box<[Part]> {
        Box::default()
    }
}

impl Part {
    /// Its arrays have up to `longest` numbers, and at least 3. `holders` gets some of its `Arc`s.
    fn random(random: &mut Rng, depth: u32, longest: usize, holders: &mut Vec<Arc<Part>>) -> Self {
        let (kind, len) =
            (if depth == 0 { random.u8(..3) } else { random.u8(3..8) }, random.usize(3..=longest));
        let mut parts =
            (0..random.u8(2..5)).map(|key| (key, Self::random(random, depth - 1, longest, holders)));
        match kind {
            0 | 1 => Self::Work(Scratch::zeroed(len)),
            2 => Self::Plain(vec![7; len]),
            3 => Self::Many(parts.map(|(_, part)| part).collect()),
            4 => Self::Adapted(parts.map(|(_, part)| part).collect()),
            5 => Self::Table(parts.collect()),
            6 => Self::Keyed(parts.collect()),
            _ => {
                let (first, second) = (parts.next().unwrap().1, Arc::new(parts.next().unwrap().1));
                holders.extend(random.bool().then(|| second.clone()));
                Self::Two(Box::new(first), second)
            }
        }
    }
}

#[derive(DeviceDeep)]
struct Listing {
    #[device(capacity = 1 << 14)]
    numbers: Vec<u32>,
}

#[test]
fn an_update_keeps_what_each_field_holds_after_any_swaps() {
    let device = device();
    let program = Program::new(include_str!("../../../kernels/tests/scratch.cu")).with::<Listing>();
    let stir = program.kernel::<(*mut Part, u32, bool)>(&device, "stir").unwrap();
    let list_scratch = program.kernel::<(*mut Part, *mut Listing)>(&device, "list_scratch").unwrap();
    let mut listing = Listing { numbers: Vec::new() }.to_device(&device).unwrap();
    let mut contents = |dev: &mut OnDevice<Part>| {
        // SAFETY: one thread runs, and writes only the listing.
        unsafe { list_scratch.launch(ONE_THREAD, (dev, &mut listing)) }.unwrap();
        Listing::from_device(&listing).unwrap().numbers
    };
    let mut kept = 0;
    for seed in 0..120 {
        // Arrays of different lengths swap those too, so the host reads them back first.
        let (with_plain, longest) = [(false, 3), (true, 3), (false, 9)][seed as usize % 3];
        let (mut random, mut holders) = (Rng::with_seed(seed.into()), Vec::new());
        let mut value = Part::random(&mut random, 1 + seed % 4, longest, &mut holders);
        let device =
            device.with_placement(if seed % 5 == 0 { Placement::Separate } else { device.placement() });
        let device = if seed % 7 < 3 { cutting(&device, 2, 500, true) } else { device };
        let mut dev = value.to_device(&device).unwrap();
        for round in 0..3 {
            // SAFETY: one thread runs, and writes only inside the value.
            unsafe { stir.launch(ONE_THREAD, (&mut dev, seed + round, with_plain)) }.unwrap();
            let before = contents(&mut dev);
            if longest > 3 {
                dev.read_into(&mut value).unwrap();
            }
            holders.pop();
            dev.update(&value).unwrap();
            assert_eq!(contents(&mut dev), before, "seed {seed}, round {round}");
            kept += before.len();
        }
    }
    assert!(kept > 10_000, "{kept}");
}

#[derive(DeviceDeep)]
struct Pair {
    now: Scratch<u32>,
    next: Scratch<u32>,
}

fn pair(now: usize, next: usize) -> Pair {
    Pair { now: Scratch::zeroed(now), next: Scratch::zeroed(next) }
}

fn firsts(dev: &OnDevice<Pair>) -> [Option<u32>; 2] {
    [dev.field(|pair| pair.now().at(0)), dev.field(|pair| pair.next().at(0))]
        .map(|first| first.and_then(|first| first.read()).ok())
}

#[test]
fn swapped_arrays_are_neither_copied_nor_reallocated() {
    let (device, value) = (device(), pair(1 << 20, 1 << 20));
    let mut dev = value.to_device(&device).unwrap();
    run(&mut dev, "Pair", "v.next[0] = 5; auto now = v.now; v.now = v.next; v.next = now;");
    let allocations = device.counters().allocations;
    let (up, down) = traffic(&device, || dev.update(&value).unwrap());
    assert!(up + down < 200 && device.counters().allocations == allocations, "{up} and {down} bytes");
    assert_eq!(firsts(&dev), [Some(5), Some(0)]);
}

#[test]
fn fields_that_a_kernel_has_aliased_or_broken_get_arrays_of_their_own_again() {
    let mut dev = pair(2, 2).to_device(&device()).unwrap();
    run(&mut dev, "Pair", "v.now[0] = 5; v.next[0] = 6; v.next = v.now;");
    dev.update(&pair(2, 2)).unwrap();
    run(
        &mut dev,
        "Pair",
        "CHECK(v.next[0] == 5); v.next[0] = 7; CHECK(v.now[0] == 5); v.now.data = nullptr;",
    );
    dev.update(&pair(2, 2)).unwrap();
    assert_eq!(firsts(&dev), [Some(5), Some(7)]);
}

#[test]
fn a_bad_count_or_a_shortened_array_costs_no_contents() {
    #[derive(DeviceDeep)]
    struct Sim(i32, #[device(len = _0)] Vec<u8>, Pair, Vec<Pair>);
    let value = Sim(1, vec![0], pair(1, 1), vec![pair(1, 1), pair(1, 1)]);
    let mut dev = value.to_device(&device()).unwrap();
    let swap = "v._2.next[0] = 5; auto now = v._2.now; v._2.now = v._2.next; v._2.next = now;";
    run(&mut dev, "Sim", &format!("{swap} v._3[1].now[0] = 6; v._0 = -1; v._3.len = 1;"));
    dev.update(&value).unwrap();
    run(&mut dev, "Sim", "CHECK(v._2.now[0] == 5 && v._2.next[0] == 0 && v._3[1].now[0] == 6);");
}

#[test]
fn a_field_never_inherits_the_contents_of_another() {
    let mut dev = pair(2, 0).to_device(&device()).unwrap();
    dev.field_mut(|pair| pair.now()).unwrap().write(&[5, 5]).unwrap();
    dev.update(&pair(0, 2)).unwrap();
    assert_eq!(firsts(&dev), [None, Some(0)]);

    #[derive(DeviceDeep)]
    enum Stage {
        Count(Scratch<u32>),
        Weigh(Scratch<f32>),
    }
    let mut dev = Stage::Count(Scratch::zeroed(1)).to_device(&device()).unwrap();
    dev.field_mut(|stage| stage.Count()._0()).unwrap().write(&[5]).unwrap();
    dev.update(&Stage::Weigh(Scratch::zeroed(1))).unwrap();
    assert_eq!(dev.field(|stage| stage.Weigh()._0()).unwrap().read().unwrap(), [0.0]);
}

/// The copies that an `update` takes after a kernel has swapped the scratch arrays at the ends of a `list` of `Step`s.
fn copies_to_update<T: DeviceDeep>(list: &T) -> usize {
    let device = single_device();
    let mut dev = list.to_device(&device).unwrap();
    let last = "Step* last = &v; while (last->_1) last = last->_1;";
    run(
        &mut dev,
        "Step",
        &format!("{last} v._0[0] = 5; auto first = v._0; v._0 = last->_0; last->_0 = first;"),
    );
    let before = device.counters().copies;
    dev.update(list).unwrap();
    let copies = device.counters().copies - before;
    run(&mut dev, "Step", &format!("{last} CHECK(v._0[0] == 0 && last->_0[0] == 5);"));
    copies
}

#[test]
fn scratch_arrays_down_a_long_list_are_found_in_few_copies() {
    #[derive(DeviceDeep)]
    struct Step(Scratch<u32>, Option<Box<Step>>);
    let list = (0..500)
        .fold(Step(Scratch::zeroed(1), None), |rest, _| Step(Scratch::zeroed(1), Some(Box::new(rest))));
    assert!(copies_to_update(&list) < 100);
}

#[test]
fn c_strings_down_a_long_list_do_not_take_a_copy_each() {
    #[derive(DeviceDeep)]
    struct Step(Scratch<u32>, Option<Box<Step>>, CString);
    let step = |rest: Option<Step>| Step(Scratch::zeroed(1), rest.map(Box::new), c"step".into());
    let list = (0..500).fold(step(None), |rest, _| step(Some(rest)));
    assert!(copies_to_update(&list) < 200);
}

#[test]
fn scratch_arrays_keep_their_contents_across_the_parts_of_a_long_array() {
    // In separate placement each would be an allocation.
    let (device, rows) = (single_device(), Vec::from_iter((0..20_000).map(|_| pair(1, 1))));
    let mut dev = rows.to_device(&device).unwrap();
    let reverse = "for (int i = 0; i < 20000; i++) v[i].now[0] = i;
        for (int i = 0; i < 10000; i++) { auto row = v[i]; v[i] = v[19999 - i]; v[19999 - i] = row; }";
    run(&mut dev, "marshal::Slice<Pair>", reverse);
    dev.update(&rows).unwrap();
    let check = "for (int i = 0; i < 20000; i++) CHECK(v[i].now[0] == 19999 - i && v[i].next[0] == 0);";
    run(&mut dev, "marshal::Slice<Pair>", check);
}
