//! The pinned heap, which takes a binary of its own. On the host device the card's kernel runs on the CPU.

#[allow(dead_code, reason = "only its values are used")]
#[path = "support/any.rs"]
mod any;

use std::alloc::{GlobalAlloc, Layout, System};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use libtest_mimic::{Arguments, Trial};
use marshal_runtime::{Device, DeviceDeep, OnDevice, PinnedHeap, Placement, Program, ReadBack};

use any::{Any, AsChars};

const CAP: usize = 1 << 30;

#[global_allocator]
static HEAP: PinnedHeap = PinnedHeap::new(CAP);

fn main() -> ExitCode {
    macro_rules! trials {
        ($($test:ident),+ $(,)?) => { vec![$(Trial::test(stringify!($test), || Ok($test()?))),+] };
    }
    let device = Device::auto().unwrap();
    let mut trials = trials![
        any_value_has_the_image_and_reads_as_if_staged,
        the_card_rearranges_fields_and_leaves_padding_behind,
        a_read_writes_no_byte_outside_the_value,
        an_invalid_bool_is_the_same_error_and_never_reaches_the_host,
        rows_that_a_kernel_has_moved_are_read_without_a_repack,
        an_adapters_result_is_staged,
        a_long_array_is_not_staged_with_its_neighbours,
        the_largest_arrays_are_pinned_and_their_memory_is_used_again,
        separate_placement_is_staged,
        memory_beyond_the_cap_is_staged,
        a_forked_child_does_not_write_to_its_parents_heap,
        transfers_go_on_after_a_fork,
        a_limit_on_files_leaves_the_heap_ordinary,
    ];
    let on_a_gpu =
        trials![cudarcs_copies_of_a_vector_still_wait, arrays_that_the_user_has_pinned_are_not_staged];
    trials.extend(on_a_gpu.into_iter().map(|trial| trial.with_ignored_flag(!device.is_gpu())));
    // One of them fills the heap.
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials).exit_code()
}

/// Leaves arrays of any size to the card.
fn device() -> Result<Device> {
    let device = Device::auto()?.with_placement(Placement::Single).with_card_walker(Some((3, 64)));
    Ok(device.tuned(|sizes, _| (sizes.threads, sizes.direct_bytes, sizes.zero_copy_bytes) = (2, 0, 0)))
}

/// What `work` gives, and how many bytes it has moved with no staging.
fn unstaged<R>(device: &Device, work: impl FnOnce() -> marshal_runtime::Result<R>) -> Result<(R, usize)> {
    let before = device.counters().zero_copy_bytes;
    Ok((work()?, device.counters().zero_copy_bytes - before))
}

/// Checks the upload of `value` against a staged one at the same address, and returns its unstaged bytes.
fn upload_as_if_staged<T: ReadBack>(device: &Device, value: &T) -> Result<(OnDevice<T>, usize)> {
    let mut dev = value.to_device(&device.with_card_walker(None))?;
    let (_, staged) = dev.image()?;
    dev.damage(0, &vec![0xee; staged.len()])?;
    dev.set_card_walker(Some((3, 64)));
    let ((), bytes) = unstaged(device, || dev.update(value))?;
    ensure!(dev.image()?.1 == staged, "the images differ");
    Ok((dev, bytes))
}

fn any_value_has_the_image_and_reads_as_if_staged() -> Result<()> {
    let coarse = device()?;
    let fine = coarse.tuned(|sizes, limits| (sizes.buffer_bytes, limits.run_bytes) = (3000, 200));
    let (mut up, mut down) = (0, 0);
    for seed in 0..120 {
        let device = if seed % 2 == 0 { &coarse } else { &fine };
        let random = |seed| Any::random(&mut Rng::with_seed(seed), 256 << (seed % 11));
        let (value, mut back) = (random(seed), random(seed + 1));
        // An update keeps what is in scratch arrays, so those are left out of the comparison.
        let (dev, bytes) = match value.to_device(device)?.report()?.to_string().contains("Work") {
            true => unstaged(device, || value.to_device(device))?,
            false => upload_as_if_staged(device, &value).with_context(|| format!("seed {seed}"))?,
        };
        (up, down) = (up + bytes, down + unstaged(device, || dev.read_into(&mut back))?.1);
        ensure!(back == value, "seed {seed} gave another value");
    }
    ensure!(up > 0 && down > 0, "nothing was left to the card");
    Ok(())
}

/// Rust puts `mass` first, and so takes 24 bytes where the device takes 32.
#[derive(DeviceDeep, Clone, Copy, PartialEq)]
struct Particle {
    kind: u8,
    mass: f64,
    is_fixed: [bool; 2],
    bond: (u16, u32),
    is_live: bool,
}

fn particles(random: &mut Rng, len: usize) -> Vec<Particle> {
    let mut particles = Vec::<Particle>::with_capacity(len);
    // SAFETY: these are the vector's bytes, and every field is written before the length has them.
    unsafe {
        particles.as_mut_ptr().write_bytes(0xab, len);
        for particle in (0..len).map(|index| particles.as_mut_ptr().add(index)).collect::<Vec<_>>() {
            ((*particle).kind, (*particle).mass) = (random.u8(..), random.f64());
            ((*particle).is_fixed, (*particle).is_live) = ([random.bool(), random.bool()], random.bool());
            ((*particle).bond.0, (*particle).bond.1) = (random.u16(..), random.u32(..));
        }
        particles.set_len(len);
    }
    particles
}

fn rows(seed: u64) -> Vec<Vec<Particle>> {
    let mut random = Rng::with_seed(seed);
    (0..200).chain([683, 5000]).map(|len| particles(&mut random, len)).collect()
}

fn the_card_rearranges_fields_and_leaves_padding_behind() -> Result<()> {
    let (device, value, mut back) = (device()?, rows(1), rows(2));
    let all = value.iter().map(Vec::len).sum::<usize>() * 32;
    let (dev, up) = upload_as_if_staged(&device, &value)?;
    back.reverse();
    let ((), down) = unstaged(&device, || dev.read_into(&mut back))?;
    ensure!(back == value && (up, down) == (all, all), "{up} and {down} of {all}");

    // An element that does not fit the kernel's tile.
    let mut large = vec![vec![(7u8, [9u32; 600]); 3]; 100];
    let (dev, up) = upload_as_if_staged(&device, &large)?;
    large[99][2].1[599] = 0;
    dev.read_into(&mut large)?;
    ensure!(up == 0 && large == vec![vec![(7, [9; 600]); 3]; 100]);
    Ok(())
}

#[derive(DeviceDeep)]
struct Window {
    len: usize,
    #[device(unsafe(len = len))]
    bytes: *mut u8,
}

// SAFETY: the tests leave the bytes alone while a transfer has them.
unsafe impl Send for Window {}
// SAFETY: as above.
unsafe impl Sync for Window {}

fn a_read_writes_no_byte_outside_the_value() -> Result<()> {
    // Each is a block, which a read does not fetch with its pointer.
    let device = device()?.tuned(|_, limits| limits.run_bytes = 1);
    let lens = (1..40).chain([127, 128, 129, 2047, 2048, 2049, 40_001]);
    let places = Vec::from_iter(lens.flat_map(|len| [len; 4]).scan(1, |at, len| {
        *at += len + 1 + *at % 3;
        Some(*at - len..*at)
    }));
    let windows = |memory: &mut [u8]| {
        let start = memory.as_mut_ptr();
        Vec::from_iter(
            places.iter().map(|place| Window { len: place.len(), bytes: start.wrapping_add(place.start) }),
        )
    };
    let (mut from, mut to) = (vec![0; 200_000], vec![0xcd; 200_000]);
    Rng::with_seed(3).fill(&mut from);
    let mut expected = to.clone();
    places.iter().for_each(|place| expected[place.clone()].copy_from_slice(&from[place.clone()]));

    let (dev, up) = unstaged(&device, || windows(&mut from).to_device(&device))?;
    let ((), down) = unstaged(&device, || dev.read_into(&mut windows(&mut to)))?;
    let all = places.iter().map(ExactSizeIterator::len).sum();
    ensure!(to == expected && (up, down) == (all, all), "{up} and {down} of {all}");
    Ok(())
}

fn run<T: DeviceDeep>(dev: &mut OnDevice<T>, cpp: &str, body: &str) -> Result<()> {
    let source =
        format!("__global__ void run({cpp}* root) {{ auto& v = *root; if (threadIdx.x == 0) {{ {body} }} }}");
    let kernel = Program::new(&source).kernel::<(*mut T,)>(dev.device(), "run")?;
    // SAFETY: one thread runs, and the bodies write only inside the value.
    Ok(unsafe { kernel.launch_n(1, (dev,)) }?)
}

const ROWS: &str = "marshal::Slice<marshal::Slice<Particle>>";

fn an_invalid_bool_is_the_same_error_and_never_reaches_the_host() -> Result<()> {
    let (mut back, mut dev) = (rows(2), rows(1).to_device(&device()?)?);
    run(&mut dev, ROWS, "*(unsigned char*)&v[150][99].is_fixed[1] = 2;")?;
    let error = dev.read_into(&mut back).err().context("it was read")?.to_string();
    ensure!(error.contains("[150][99].is_fixed[1]") && error.contains("not a valid `bool`"), "{error}");
    // SAFETY: a `bool` is one initialised byte.
    ensure!(unsafe { (&raw const back[150][99].is_fixed[1]).cast::<u8>().read_volatile() } <= 1);
    Ok(())
}

fn rows_that_a_kernel_has_moved_are_read_without_a_repack() -> Result<()> {
    let (device, mut value) = (device()?, rows(1));
    let (mut back, mut dev) = (value.clone(), value.to_device(&device)?);
    run(
        &mut dev,
        ROWS,
        "for (int i = 0; i < 101; i++) { auto row = v[i]; v[i] = v[201 - i]; v[201 - i] = row; }",
    )?;
    value.reverse();
    let (before, ((), down)) = (device.counters(), unstaged(&device, || dev.read_into(&mut back))?);
    ensure!(back == value && down > 0 && device.counters().allocations == before.allocations);
    Ok(())
}

fn an_adapters_result_is_staged() -> Result<()> {
    struct Doubled;

    impl marshal_runtime::Adapter<u32> for Doubled {
        type Stored<'a> = Vec<u32>;

        fn store(value: &u32) -> Vec<u32> {
            vec![*value; 2]
        }

        fn restore(stored: Vec<u32>) -> Result<u32, String> {
            Ok(stored[1])
        }

        fn placeholder() -> u32 {
            0
        }
    }

    #[derive(DeviceDeep, PartialEq)]
    struct Row(Vec<u8>, #[device(with = Doubled)] u32, #[device(with = AsChars)] String);

    let make =
        |offset: u32| Vec::from_iter((0..500u32).map(|at| Row(vec![1; 9], at + offset, at.to_string())));
    let (value, mut back) = (make(0), make(1));
    let (dev, up) = upload_as_if_staged(&device()?, &value)?;
    dev.read_into(&mut back)?;
    ensure!(up == 0 && back == value);
    Ok(())
}

fn a_long_array_is_not_staged_with_its_neighbours() -> Result<()> {
    let device = device()?;
    let make = |n| (vec![std::num::NonZero::new(n).unwrap(); 5], vec![vec!['a'; 9]; 5000], vec![n; 100_000]);
    let (value, mut back) = (make(1u32), make(2));
    let (dev, up) = upload_as_if_staged(&device, &value)?;
    let ((), down) = unstaged(&device, || dev.read_into(&mut back))?;
    ensure!(back == value && (up, down) == (400_000, 400_000), "{up} and {down}");
    Ok(())
}

fn the_largest_arrays_are_pinned_and_their_memory_is_used_again() -> Result<()> {
    const LEN: usize = 300 << 20;
    let (device, mut grown) = (device()?, vec![7u8; 40 << 20]);
    let is_pinned = |bytes: &[u8]| {
        let end = &bytes[bytes.len() - 200_000..];
        Ok::<_, anyhow::Error>(unstaged(&device, || end.to_device(&device))?.1 > 0)
    };
    grown.resize(50 << 20, 7);
    ensure!(is_pinned(&grown)?);
    grown.reserve_exact(LEN - grown.len());
    let (address, other) = (grown.as_ptr(), Vec::<u8>::with_capacity(LEN));
    ensure!(
        is_pinned(&grown)?
            && grown == vec![7; 50 << 20]
            && other.as_ptr().addr().abs_diff(address.addr()) >= LEN
    );
    grown.shrink_to_fit();
    let zeros = vec![0u8; LEN];
    ensure!(
        zeros.as_ptr() == address && zeros[1 << 20] == 0 && is_pinned(&zeros)? && grown == vec![7; 50 << 20]
    );
    Ok(())
}

fn separate_placement_is_staged() -> Result<()> {
    let (device, value, mut back) = (device()?.with_placement(Placement::Separate), rows(1), rows(2));
    value.to_device(&device)?.read_into(&mut back)?;
    ensure!(back == value && device.counters().zero_copy_bytes == 0);
    Ok(())
}

fn memory_beyond_the_cap_is_staged() -> Result<()> {
    let device = device()?;
    let make = |byte| vec![vec![byte; 3000]; 3000];
    let (inside, back_inside) = (make(1u8), make(0));
    // Only its addresses are used.
    let _ballast = Vec::from_iter((0..CAP / 32_768).map(|_| Vec::<u8>::with_capacity(32_768)));
    let (value, mut back) = ([inside, make(2)], [back_inside, make(0)]);
    let (dev, up) = upload_as_if_staged(&device, &value)?;
    dev.read_into(&mut back)?;
    ensure!(back == value && (1..2 * 3000 * 3000).contains(&up), "{up} bytes were not staged");
    Ok(())
}

fn a_forked_child_does_not_write_to_its_parents_heap() -> Result<()> {
    let mut word = Box::new(1usize);
    let (address, mut command) = ((&raw mut *word).expose_provenance(), Command::new("true"));
    // SAFETY: the child only writes to its own copy of the word.
    unsafe {
        command.pre_exec(move || {
            std::ptr::with_exposed_provenance_mut::<usize>(address).write_volatile(2);
            Ok(())
        })
    };
    ensure!(std::thread::spawn(move || command.status()).join().unwrap()?.success());
    // SAFETY: the box is live.
    ensure!(unsafe { (&raw const *word).read_volatile() } == 1);
    Ok(())
}

fn transfers_go_on_after_a_fork() -> Result<()> {
    // The characters go through the ring.
    let make = |letter| (vec![letter; 4 << 20], vec![letter as u32; 4 << 20]);
    let (device, mut value) = (Device::auto()?, make('a'));
    let mut dev = value.to_device(&device)?;
    // SAFETY: the child only sleeps and exits.
    let child = unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::usleep(500_000);
            libc::_exit(0);
        }
        child
    };
    value.0.fill('b');
    value.1.fill('b'.into());
    dev.update(&value)?;
    ensure!(<(Vec<char>, Vec<u32>)>::from_device(&dev)? == make('b'));
    // SAFETY: it is this process's child.
    ensure!(unsafe { libc::waitpid(child, std::ptr::null_mut(), 0) } == child);
    Ok(())
}

fn a_limit_on_files_leaves_the_heap_ordinary() -> Result<()> {
    let mut shell = Command::new("sh");
    let listing =
        shell.args(["-c", "ulimit -f 1000 && exec \"$0\" --list"]).arg(std::env::current_exe()?).output()?;
    ensure!(listing.status.success(), "{}", listing.status);
    Ok(())
}

fn cudarcs_copies_of_a_vector_still_wait() -> Result<()> {
    let (device, mut host) = (Device::auto()?.with_placement(Placement::Single), vec![1u8; 100 << 20]);
    ensure!(unstaged(&device, || host.to_device(&device))?.1 == host.len());
    let stream = device.stream().context("this is not a GPU")?;
    let zeros = stream.alloc_zeros::<u8>(host.len())?;
    stream.memcpy_dtoh(&zeros, &mut host)?;
    ensure!(host.last() == Some(&0), "the copy is still under way");
    Ok(())
}

fn arrays_that_the_user_has_pinned_are_not_staged() -> Result<()> {
    use marshal_runtime::cudarc::driver::sys;

    const LEN: usize = 4 << 20;
    let device = Device::auto()?.with_placement(Placement::Single);
    let context = device.stream().context("this is not a GPU")?.context();
    let layout = Layout::from_size_align(LEN, 4096)?;
    // SAFETY: both are written before they are read, and the second is unregistered before it is freed.
    unsafe {
        let (mut allocated, registered) = (context.alloc_pinned::<u8>(LEN)?, System.alloc_zeroed(layout));
        sys::cuMemHostRegister_v2(registered.cast(), LEN, 0).result()?;
        allocated.as_mut_slice()?.fill(7);
        let window = |bytes: *mut u8| Window { len: LEN - 3, bytes: bytes.add(3) };
        let from = window(allocated.as_mut_ptr()?);
        let (dev, up) = unstaged(&device, || from.to_device(&device))?;
        let ((), down) = unstaged(&device, || dev.read_into(&mut window(registered)))?;
        let (before, after) = std::slice::from_raw_parts(registered, LEN).split_at(3);
        ensure!(before == [0; 3] && after.iter().all(|&byte| byte == 7));
        ensure!((up, down) == (LEN - 3, LEN - 3), "{up} and {down}");
        sys::cuMemHostUnregister(registered.cast()).result()?;
        System.dealloc(registered, layout);
    }
    Ok(())
}
