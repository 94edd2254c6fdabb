//! The tests that need NVIDIA's compilers, a card, or a stand-in for its driver.
//!
//! What cannot run here is reported as ignored, never as passed. With `MARSHAL_DEVICE=cuda` nothing
//! is left out but the tests of several NVRTCs and those that need Rust itself, and with `MARSHAL_TEST_TOOLKIT=1` no test of one
//! toolkit is: they fail instead.

#[path = "../released/mod.rs"]
mod released;
#[path = "../support/mod.rs"]
mod support;

mod capture;
mod foreign;
mod gpu;
mod loans;
mod modules;
mod rust_kernels;
mod sanitizer;
mod stand_in;
mod streams;
mod toolkit;

use std::env;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use marshal_runtime::Device;

/// Trials of `$test`s, which are left out unless `$runs`.
macro_rules! trials {
    ($runs:expr, $needs:literal: $($test:path),+ $(,)?) => {{
        let runs = $runs;
        let trials = vec![$(Trial::test(stringify!($test), || Ok($test()?)).with_ignored_flag(!runs)),+];
        if !runs {
            eprintln!("left out for want of {}: {} test(s)", $needs, trials.len());
        }
        trials
    }};
}

fn main() -> ExitCode {
    if let Some(len) = env::var_os(sanitizer::OVERRUN) {
        return sanitizer::overrun(&len);
    }
    let wants_gpu = env::var("MARSHAL_DEVICE").is_ok_and(|device| device.trim().starts_with("cuda"));
    let wants_toolkit = wants_gpu || env::var_os("MARSHAL_TEST_TOOLKIT").is_some();
    // A test's own process has the machine that the test has set up.
    let is_alone = support::memory::is_alone();
    let has_gpu = is_alone || wants_gpu || Device::auto().is_ok_and(|device| device.is_gpu());
    let has_ptx = ["NVPTX_SYSROOT", rust_kernels::PTX].iter().any(|name| env::var_os(name).is_some())
        || rust_kernels::ptx::check_target().is_ok();
    let trials = [
        trials!(
            cfg!(target_os = "linux"), "Linux":
            stand_in::drivers::transfers_work_without_pools_or_pinned_memory,
            stand_in::drivers::the_source_of_an_upload_outlives_its_copy,
            stand_in::drivers::moved_rows_are_read_without_the_cards_walker,
            stand_in::drivers::a_copy_between_two_gpus_is_direct_where_they_allow,
            stand_in::drivers::a_wait_that_fails_leaves_no_copy_behind,
            stand_in::drivers::a_loan_orders_a_stream_from_another_context_object,
            stand_in::drivers::an_error_that_cudarc_has_kept_stops_no_wait,
            stand_in::drivers::a_capture_of_a_blocking_stream_leaks_nothing,
            stand_in::drivers::a_stub_that_hides_the_driver_is_an_error_that_names_it,
        ),
        trials!(
            rust_kernels::has_rustc(), "rustc":
            rust_kernels::a_kernel_in_rust_walks_every_type_on_the_cpu,
            rust_kernels::the_module_compiles_whatever_its_types_are_called,
        ),
        trials!(
            has_ptx && (wants_toolkit || support::has_nvcc()), "ptxas and Rust's nvptx64 target":
            rust_kernels::ptxas_takes_the_ptx_and_a_stale_one_is_refused,
        ),
        trials!(
            has_ptx && has_gpu, "a GPU and Rust's nvptx64 target":
            rust_kernels::a_kernel_in_rust_walks_every_type_on_a_gpu,
            rust_kernels::a_panic_is_a_fault_on_a_gpu,
        ),
        trials!(
            env::var_os(stand_in::compilers::NVRTCS).is_some(), "three NVRTCs in MARSHAL_TEST_NVRTCS":
            stand_in::compilers::the_first_nvrtc_that_suits_driver_and_card_is_chosen,
            stand_in::compilers::nvrtc_is_found_where_pip_conda_and_toolkits_put_it,
            stand_in::compilers::a_card_that_is_newer_than_nvrtc_gets_ptx,
            stand_in::compilers::without_one_that_suits_the_error_names_the_versions_and_what_to_install,
            stand_in::compilers::every_nvrtc_builds_the_header_and_takes_the_users_architecture,
        ),
        trials!(
            wants_toolkit || support::has_nvcc(), "nvcc":
            toolkit::nvcc_compiles_the_header_and_kernels,
            toolkit::nvcc_compiles_the_thrust_sort,
            modules::a_module_built_against_a_stale_header_is_refused,
            modules::a_module_built_against_the_released_header_is_accepted,
        ),
        trials!(
            is_alone || wants_toolkit || toolkit::has_nvrtc(), "NVRTC":
            toolkit::nvrtc_compiles_the_header_and_kernels,
            toolkit::nvrtc_takes_defines_and_options,
            toolkit::nvrtc_keeps_macros_to_the_users_code,
            toolkit::nvrtc_checks_signatures_and_declarations,
            foreign::nvrtc_compiles_these_kernels,
            toolkit::cub_needs_no_folder,
            toolkit::the_host_device_can_hold_each_kernel_to_nvrtc,
            toolkit::a_cubin_is_for_a_gpus_architecture_and_must_be_whole,
        ),
        trials!(
            has_gpu, "a GPU":
            loans::cudarcs_launch_builder_takes_handles_and_fields,
            loans::cublas_works_on_inner_arrays,
            loans::a_read_waits_for_a_kernel_on_another_stream,
            loans::a_read_waits_for_a_stream_that_is_already_dropped,
            loans::a_drop_waits_for_every_stream_that_reads,
            foreign::a_slices_own_stream_waits_for_a_kernel_that_takes_it,
            foreign::streams_from_another_context_object_are_ordered,
            foreign::a_value_keeps_a_slice_until_its_kernels_are_done,
            foreign::the_consumers_stream_waits_for_an_export,
            gpu::transfers_are_ordered_with_event_tracking_off,
            gpu::writing_an_inline_field_does_not_wait,
            gpu::the_per_thread_stream_is_refused,
            gpu::a_stream_of_another_context_is_refused,
            gpu::a_driver_whose_compiler_is_at_fault_still_reads_moved_rows,
            gpu::a_full_card_still_reads_moved_rows,
            gpu::lengths_past_four_gibibytes_do_not_wrap,
            streams::an_upload_overlaps_a_kernel_on_another_stream,
            streams::a_handle_waits_for_a_kernel_of_another_stream,
            streams::a_resident_and_its_holder_wait_for_each_others_streams,
            streams::a_captured_graph_replays_after_update,
            streams::elements_sees_what_a_graph_has_done_to_the_root,
            streams::a_transfer_during_capture_is_an_error,
            capture::the_default_stream_is_refused_while_a_blocking_one_is_captured,
            capture::one_thread_at_a_time_guards_the_per_thread_stream,
            streams::pooled_memory_is_a_fault_for_ipc_and_plain_is_not,
            streams::the_host_device_has_no_streams,
            modules::modules_built_by_nvcc_load_and_run,
            modules::a_built_modules_variables_are_checked_by_size,
            modules::a_kernel_lends_its_function_for_occupancy,
            modules::a_stale_or_broken_module_is_a_fault_with_a_name,
            sanitizer::an_overrun_shows_only_when_placed_separately,
            gpu::huge_numbers_of_cycles_leave_memory_level,
            gpu::a_device_pointer_reaches_a_cuda_slice,
            // Last, and the reason for one thread: it kills the process's CUDA context.
            gpu::a_kernel_fault_is_an_error_then_a_quiet_drop,
        ),
    ];
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials.into_iter().flatten().collect()).exit_code()
}
