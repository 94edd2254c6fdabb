//! Whole kernels with barriers and shared memory, against the same work done in Rust.

use half::{bf16, f16};

use super::*;

const SOURCE: &str = include_str!("../../../kernels/tests/blocks.cu");

fn numbers(len: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u32(..1 << 14)).collect()
}

#[track_caller]
fn check(name: &str, config: LaunchConfig, input: &Vec<u32>, size: usize, expected: Vec<u32>) {
    let device = device();
    let kernel = Program::new(SOURCE).kernel::<(*const u32, *mut u32, u32)>(&device, name);
    let kernel = kernel.unwrap_or_else(|error| panic!("{error}"));
    let input = input.to_device(&device).unwrap();
    let mut out = vec![0u32; expected.len()].to_device(&device).unwrap();
    // SAFETY: each test gives the sizes that its kernel needs.
    unsafe { kernel.launch(config, (input.elements(), out.elements_mut(), size as u32)) }.unwrap();
    assert!(Vec::from_device(&out).unwrap() == expected, "{name} with {config:?}");
}

fn sums(values: &[u32]) -> impl Iterator<Item = u32> {
    (1..=values.len()).map(|end| values[..end].iter().sum())
}

#[test]
fn a_reduction_works_with_any_block_size() {
    let input = numbers(2500);
    for threads in [1, 31, 32, 77, 1024] {
        check("reduce", grid_of(2500u32.div_ceil(threads), threads), &input, 2500, vec![input.iter().sum()]);
    }
}

#[test]
fn a_scan_goes_on_without_the_threads_that_have_left() {
    let (input, config) = (numbers(500), LaunchConfig { shared_mem_bytes: 8 * 192, ..grid_of(3, 192) });
    check("scan", config, &input, 500, input.chunks(192).flat_map(sums).collect());
}

#[test]
fn tiles_of_a_matrix_are_transposed_and_multiplied() {
    const SIDE: usize = 37;
    let input: Vec<_> = numbers(SIDE * SIDE).iter().map(|value| value % 1000).collect();
    let config = LaunchConfig { grid_dim: (3, 3, 1), block_dim: (16, 16, 1), shared_mem_bytes: 0 };
    let places = || (0..SIDE * SIDE).map(|index| (index / SIDE, index % SIDE));
    let at = |row, column| input[row * SIDE + column];
    check("transpose", config, &input, SIDE, places().map(|(y, x)| at(x, y)).collect());
    let product = places().map(|(y, x)| (0..SIDE).map(|k| at(y, k) * at(k, x)).sum());
    check("square<16>", config, &input, SIDE, product.collect());
}

#[test]
fn a_histogram_has_64_kibibytes_of_dynamic_shared_memory() {
    let (input, mut bins) = (numbers(20_000), vec![0; 1 << 14]);
    input.iter().for_each(|&value| bins[value as usize] += 1);
    check("histogram", LaunchConfig { shared_mem_bytes: 64 << 10, ..grid_of(3, 128) }, &input, 20_000, bins);
}

#[test]
fn a_bitonic_sort_orders_each_block() {
    let input = numbers(1500);
    let mut sorted = input.clone();
    sorted.chunks_mut(1024).for_each(<[_]>::sort);
    check("sort", grid_of(2, 1024), &input, 1500, sorted);
}

#[test]
fn votes_compact_each_block() {
    let input = numbers(300);
    let compacted = input.chunks(128).flat_map(|block| {
        let mut odd: Vec<_> = block.iter().copied().take(127).filter(|value| value % 2 == 1).collect();
        let count = odd.len() as u32;
        odd.resize(127, 0);
        odd.into_iter().chain([count])
    });
    check("compact", grid_of(3, 128), &input, 300, compacted.collect());
}

#[test]
fn cooperative_tiles_reduce_scan_and_shuffle() {
    let input = numbers(256);
    for width in [4, 32] {
        let expected = input.chunks(width).flat_map(|tile| {
            let (sum, next) = (tile.iter().sum::<u32>(), |rank| tile[(rank + 1) % width]);
            sums(tile).enumerate().map(move |(rank, upto)| sum ^ (3 * (upto - tile[rank])) ^ (5 * next(rank)))
        });
        check(&format!("tiles<{width}>"), grid_of(2, 128), &input, 256, expected.collect());
    }
}

#[test]
fn halves_are_rounded_at_every_step() {
    let device = device();
    let input: Vec<_> = numbers(512).iter().map(|&value| f16::from_f32(value as f32 / 777.0 - 9.0)).collect();
    let kernel = Program::new(SOURCE).kernel::<(*const f16, *mut f16, *mut bf16)>(&device, "halves").unwrap();
    let halves = input.to_device(&device).unwrap();
    let mut sums = vec![f16::ZERO; 8].to_device(&device).unwrap();
    let mut firsts = vec![bf16::ZERO; 8].to_device(&device).unwrap();
    // SAFETY: there is a pair for each thread, and a result for each warp.
    unsafe {
        kernel.launch(grid_of(2, 128), (halves.elements(), sums.elements_mut(), firsts.elements_mut()))
    }
    .unwrap();

    let folded = input.chunks(64).map(|warp| {
        let fold = |values: Vec<f16>, step| (0..step).map(|at| values[at] + values[at + step]).collect();
        [32, 16, 8, 4, 2].into_iter().fold(warp.to_vec(), fold)
    });
    let expected: (Vec<_>, Vec<_>) =
        folded.map(|pair| (pair[0] + pair[1], bf16::from_f32(pair[0].to_f32()))).unzip();
    assert_eq!((Vec::from_device(&sums).unwrap(), Vec::from_device(&firsts).unwrap()), expected);
}

#[test]
fn more_shared_memory_than_a_card_has_is_refused() {
    let kernel = Program::new("__global__ void k() {}").kernel::<()>(&device(), "k").unwrap();
    // SAFETY: it does nothing.
    let outcome = unsafe { kernel.launch(LaunchConfig { shared_mem_bytes: 1 << 20, ..ONE_THREAD }, ()) };
    fails(outcome, &["1048576 bytes of dynamic shared memory"]);
}

#[test]
fn shared_memory_can_be_declared_in_every_way() {
    let source = "__shared__ unsigned outside[64];
        extern __shared__ unsigned dynamic[];
        extern __shared__ unsigned dynamic[];
        template <class T> struct Shared { __device__ operator T*() { extern __shared__ int words[]; return (T*)words; } };
        template <class T> __device__ T& one_for_each_type() { __shared__ T value; return value; }
        __global__ void k(unsigned* out) {
            volatile __shared__ unsigned first[64], second[64];
            __shared__ alignas(16) unsigned aligned[64];
            extern volatile __shared__ float same[];
            const unsigned t = threadIdx.x, other = 63 - t;
            outside[t] = first[t] = second[t] = aligned[t] = dynamic[t] = t;
            if (t == 9) one_for_each_type<int>() = 100, one_for_each_type<short>() = 1000;
            __syncthreads();
            unsigned* alias = Shared<unsigned>();
            out[t] = outside[other] + first[other] + second[other] + aligned[other] + alias[other]
                + __float_as_uint(same[other]) + one_for_each_type<int>() + one_for_each_type<short>();
        }";
    let device = device();
    let mut out = vec![0u32; 64].to_device(&device).unwrap();
    let kernel =
        Program::new(source).kernel::<(*mut u32,)>(&device, "k").unwrap_or_else(|error| panic!("{error}"));
    let config = LaunchConfig { shared_mem_bytes: 256, ..grid_of(1, 64) };
    // SAFETY: each thread writes its own number.
    unsafe { kernel.launch(config, (out.elements_mut(),)) }.unwrap();
    assert_eq!(Vec::from_device(&out).unwrap(), Vec::from_iter((0..64).map(|t| 6 * (63 - t) + 1100)));
}
