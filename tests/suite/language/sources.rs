//! Headers, names and host code, as real sources have them.

use super::*;

/// Checks that `condition` holds in a kernel that follows `preamble`.
#[track_caller]
fn holds(preamble: &str, condition: &str) {
    assert_eq!(output(&after(preamble, condition), 1), [1], "{condition}");
}

fn after(preamble: &str, value: &str) -> Program {
    Program::new(format!("{preamble}\n__global__ void k(unsigned* out) {{ *out = {value}; }}"))
}

fn including(headers: &str) -> String {
    headers.split(' ').map(|header| format!("#include <{header}>\n")).collect()
}

const USUAL_NAMES: &str = "sizeof(uint8_t) + sizeof(int64_t) + sizeof(uintptr_t) + sizeof(size_t) == 25
    && INT_MAX == 0x7fffffff && UINT64_MAX + 1 == 0 && FLT_EPSILON == 0x1p-23f && DBL_MAX < INFINITY
    && M_PI > 3.14 && isnan(NAN) && floorf(2.5f) == 2";

#[test]
fn the_standard_headers_work_in_both_spellings() {
    let of_c = "stdint.h stddef.h math.h float.h limits.h assert.h stdio.h string.h stdlib.h cuda_runtime.h";
    let uses = "struct Pair { int a, b; };
        __device__ int copied(int from) { int to; memcpy(&to, &from, 4); assert(to); if (!to) printf(\"no\"); return to; }";
    holds(&(including(of_c) + uses), &format!("{USUAL_NAMES} && offsetof(Pair, b) == copied(4)"));
    holds(
        &including(
            "cstdint cstddef cmath cfloat climits cassert cstdio cstring limits type_traits algorithm",
        ),
        &format!(
            "{USUAL_NAMES} && sizeof(std::uint16_t) + sizeof(std::size_t) == 10 && std::sqrt(4.f) == 2
            && std::numeric_limits<float>::lowest() == -FLT_MAX && std::is_same<std::int32_t, int>::value
            && std::max(1, 2) == 2"
        ),
    );
}

#[test]
fn the_names_that_nvcc_gives_need_no_include() {
    holds("", USUAL_NAMES);
}

#[test]
fn a_sources_own_stubs_and_typedefs_still_work() {
    let own = "typedef unsigned long long uint64_t; typedef signed char int8_t;
        #define M_PI 3
        #define INFINITY __int_as_float(0x7f800000)
        constexpr int INT_MAX = 5;";
    holds(own, "sizeof(uint64_t) + sizeof(int8_t) + M_PI + INT_MAX == 17 && INFINITY > 1e38f");

    let program = after(&including("math.h stdint.h cuda_runtime.h"), "sqrtf(9) + sizeof(uint32_t)")
        .include_file("math.h", "")
        .include_file("cuda_runtime.h", "")
        .include_file("stdint.h", "typedef unsigned uint32_t;");
    assert_eq!(output(&program, 1), [7]);
}

#[test]
fn libcs_names_are_free() {
    let own = "__device__ float gamma = 2, y0_ = 0; __constant__ int index = 3; struct timespec { int own; };
        __device__ int random(int seed) { return seed + 1; } enum { div, remove }; typedef char FILE_, time_t;
        __device__ float2 fabs(float2 a) { return make_float2(fabs(a.x), fabs(a.y)); }";
    holds(
        own,
        "gamma + index + random(1) + remove + timespec{1}.own + sizeof(time_t) + fabs(make_float2(-1, 0)).x == 11",
    );
}

#[test]
fn ptx_can_be_guarded() {
    let lane = "__device__ unsigned own_lane() {
        #ifdef __CUDA_ARCH__
            unsigned lane; asm volatile(\"mov.u32 %0, %%laneid;\" : \"=r\"(lane)); return lane;
        #else
            return threadIdx.x % 32;
        #endif
        }
        __global__ void k(unsigned* out) { out[threadIdx.x] = own_lane(); }";
    assert_eq!(output(&Program::new(lane), 34)[30..], [30, 31, 0, 1]);
}

#[test]
fn the_toolkits_headers_need_no_folder() {
    holds(
        &including("cuda_fp16.h cuda_bf16.h cuComplex.h math_constants.h cuda/std/array cuda/std/limits"),
        "float(__half(1.5f) * __half(2)) + float(__nv_bfloat16(1.f)) + cuda::std::array<int, 2>{1, 2}[1] == 6
        && cuCabsf(make_cuFloatComplex(3, 4)) == 5 && CUDART_INF_F > cuda::std::numeric_limits<float>::max()",
    );
}

#[test]
fn a_programs_host_code_is_left_out() {
    let dir = tempfile::tempdir().unwrap();
    let header = "#pragma once
        #include <iostream>
        #include <vector>
        #include <sys/time.h>
        #include <a_windowing_library.h>
        struct Watch { timeval since; void side(); };
        inline void Watch::side() { gettimeofday(&since, 0); }
        template <class T> void twice_on_host(T* x) { cudaFree(x); }
        template void twice_on_host(int*);
        inline void out() { twice_on_host(open_a_window()); }
        #include <thrust/reduce.h>
        #define CHECK(call) if ((call) != cudaSuccess) { std::cerr << #call; exit(1); }
        struct Timer { cudaEvent_t start; void begin() { CHECK(cudaEventRecord(start)); } };
        struct Grid { int side; __host__ __device__ int cells() const { return side * side; }
            void print() const { std::cout << side; } };
        inline std::vector<int> load(const char* name) { FILE* file = fopen(name, \"r\"); return {fgetc(file)}; }";
    std::fs::write(dir.path().join("common.h"), header).unwrap();
    let source = "#include \"common.h\"
        const int SIDE = 3;
        template <class T> __device__ T twice(T x) { return 2 * x; }
        __global__ void k(unsigned* out) { *out = twice(Grid{SIDE}.cells()) + __LINE__; }
        int main() {
            unsigned* out; CHECK(cudaMalloc(&out, 4));
            k<<<1, 1>>>(out);
            return thrust::reduce(out, out + 1);
        }";
    assert_eq!(output(&Program::new(source).include_dir(dir.path()), 1), [22]);

    let broken = Program::new(source.replace("2 * x", "2 * missing")).include_dir(dir.path());
    fails(
        broken.kernel::<(*mut u32,)>(&device(), "k"),
        &["kernel.cu", "missing", "left out this source's host code", "could not find"],
    );
}
