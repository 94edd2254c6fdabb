//! What each barrier and warp operation gives each thread.

use super::*;

/// A function's body in C++, and what it returns for the thread `t` in `lane`.
type Case<'a> = (&'a str, fn(u32, u32) -> u32);

#[track_caller]
fn check(threads: u32, cases: &[Case]) {
    let functions = cases.iter().enumerate().map(|(index, (body, _))| {
        format!("if (which == {index}) out[t] = [&]() -> unsigned {{ {body}; }}();\n")
    });
    let source = format!(
        "#include <cooperative_groups.h>
        namespace cg = cooperative_groups;
        __global__ void k(unsigned* out, int which) {{
            const unsigned t = threadIdx.x, lane = t % 32;
            {}
        }}",
        String::from_iter(functions)
    );
    let device = device();
    let kernel = Program::new(source).kernel::<(*mut u32, i32)>(&device, "k");
    let kernel = kernel.unwrap_or_else(|error| panic!("{error}"));
    for (index, (body, expected)) in cases.iter().enumerate() {
        let mut out = vec![0; threads as usize].to_device(&device).unwrap();
        // SAFETY: each thread writes its own number.
        unsafe { kernel.launch(grid_of(1, threads), (out.elements_mut(), index as i32)) }.unwrap();
        let expected: Vec<_> = (0..threads).map(|t| expected(t, t % 32)).collect();
        assert_eq!(Vec::from_device(&out).unwrap(), expected, "{body}");
    }
}

#[test]
fn barriers_count_their_threads() {
    check(
        100,
        &[
            ("return __syncthreads_count(t % 3 == 0)", |_, _| 34),
            ("return !!__syncthreads_and(t < 100) + 2 * !!__syncthreads_and(t != 99)", |_, _| 1),
            ("return !!__syncthreads_or(t == 99) + 2 * !!__syncthreads_or(0)", |_, _| 1),
            ("if (t >= 64) return 0; return __syncthreads_count(1)", |t, _| if t < 64 { 64 } else { 0 }),
        ],
    );
}

#[test]
fn shuffles_keep_to_their_width_and_mask() {
    check(
        64,
        &[
            ("return __shfl_sync(~0u, t, -1)", |t, _| t | 31),
            ("return __shfl_sync(~0u, t, 11, 8)", |t, _| t / 8 * 8 + 3),
            ("return __shfl_up_sync(~0u, t, 3, 16)", |t, _| if t % 16 < 3 { t } else { t - 3 }),
            ("return __shfl_down_sync(~0u, t, 3, 8)", |t, _| if t % 8 < 5 { t + 3 } else { t }),
            ("return __shfl_xor_sync(~0u, t, 9, 8)", |t, _| if t & 8 == 0 { t } else { t ^ 9 }),
            ("return __shfl_xor_sync(~0u, t + 0.5, 1) * 2", |t, _| (t ^ 1) * 2 + 1),
            ("return __shfl_sync(~0u, (long long)t << 40, 2) >> 40", |t, lane| t - lane + 2),
            (
                "if (lane % 2) return __shfl_sync(0xaaaaaaaa, t, 7); return __shfl_sync(0x55555555, t, 4)",
                |t, lane| t - lane + if lane % 2 == 1 { 7 } else { 4 },
            ),
        ],
    );
}

#[test]
fn votes_matches_and_reductions_see_a_partial_warp() {
    check(
        40,
        &[
            ("return __ballot_sync(~0u, t % 2)", |t, _| if t < 32 { 0xaaaa_aaaa } else { 0xaa }),
            (
                "return __all_sync(~0u, t > 0) + 2 * __any_sync(~0u, t == 3)",
                |t, _| if t < 32 { 2 } else { 1 },
            ),
            ("return __uni_sync(~0u, t < 35)", |t, _| u32::from(t < 32)),
            ("return __match_any_sync(~0u, t / 4)", |_, lane| 15 << (lane / 4 * 4)),
            (
                "int same; return __match_all_sync(t < 32 ? ~0u : 255, t / 36.f > 2, &same) - !!same",
                |t, _| {
                    if t < 32 { u32::MAX - 1 } else { 254 }
                },
            ),
            ("int same; return __match_all_sync(~0u, t, &same) + same", |_, _| 0),
            ("return __reduce_add_sync(15 << lane / 4 * 4, t)", |t, _| t / 4 * 16 + 6),
            ("return __reduce_min_sync(~0u, 5 - int(t))", |t, _| (if t < 32 { -26 } else { -34 }) as u32),
            ("return __reduce_max_sync(~0u, 5 - t)", |t, _| (if t < 32 { -1 } else { -27 }) as u32),
            (
                "return __reduce_or_sync(~0u, t) + __reduce_and_sync(~0u, t) + __reduce_xor_sync(~0u, t)",
                |t, _| {
                    if t < 32 { 31 } else { 39 + 32 }
                },
            ),
            ("return __activemask() >> lane & 1", |_, _| 1),
            ("__shared__ unsigned s[40]; s[t] = t; __syncwarp(); return s[t ^ 1]", |t, _| t ^ 1),
        ],
    );
}

#[test]
fn cooperative_groups_rank_and_partition_their_threads() {
    check(
        64,
        &[
            ("return cg::this_grid().thread_rank() + cg::this_thread_block().size()", |t, _| t + 64),
            ("return cg::tiled_partition(cg::this_thread_block(), 8).thread_rank()", |t, _| t % 8),
            ("return cg::tiled_partition<8>(cg::this_thread_block()).ballot(t % 2)", |_, _| 0xaa),
            ("return cg::tiled_partition<16>(cg::this_thread_block()).shfl_down(t, 2)", |t, _| {
                if t % 16 < 14 { t + 2 } else { t }
            }),
            (
                "auto warp = cg::tiled_partition<32>(cg::this_thread_block());
                auto quad = cg::tiled_partition<4>(warp);
                return quad.meta_group_rank() * 100 + quad.meta_group_size()",
                |_, lane| lane / 4 * 100 + 8,
            ),
            (
                "auto part = cg::labeled_partition(cg::tiled_partition<32>(cg::this_thread_block()), t % 4);
                return part.shfl(t, 1) + 100 * part.thread_rank()",
                |t, lane| t - lane + t % 4 + 4 + 100 * (lane / 4),
            ),
        ],
    );
}

#[test]
fn a_thread_can_wait_for_another_warps_flag() {
    let body = "__shared__ unsigned flag;
        if (t == 0) flag = 0;
        __syncthreads();
        if (t == 40) atomicExch(&flag, 7);
        while (!atomicAdd(&flag, 0)) if (t >= 32) __nanosleep(10);
        return atomicAdd(&flag, 0)";
    check(64, &[(body, |_, _| 7)]);
}

#[test]
fn a_lock_that_is_held_across_a_warp_barrier_keeps_other_warps_out() {
    let body = "__shared__ unsigned lock, count;
        if (t == 0) lock = count = 0;
        __syncthreads();
        for (int turn = 0; turn < 100; turn++) {
            if (lane == 0) while (atomicCAS(&lock, 0, 1));
            __syncwarp();
            const unsigned seen = *(volatile unsigned*)&count;
            __syncwarp();
            if (lane == 0) *(volatile unsigned*)&count = seen + 1, __threadfence_block(), atomicExch(&lock, 0);
        }
        __syncthreads();
        return count";
    check(64, &[(body, |_, _| 200)]);
}
