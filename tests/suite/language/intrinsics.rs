//! CUDA's scalar functions, at the values where a stand-in would most easily differ.

use super::*;

/// Checks each line of `conditions`. `z` is a zero that the compiler cannot see, so the device does the work.
#[track_caller]
fn check(conditions: &str) {
    let lines: Vec<_> = conditions.lines().map(str::trim).collect();
    let checks = lines.iter().enumerate().map(|(index, line)| format!("out[{index}] = ({line});\n"));
    let source = format!(
        "#include <cuda_bf16.h>
        #include <cuda_fp16.h>
        #include <cuda_fp8.h>
        __device__ bool near(double a, double b) {{ return fabs(a - b) <= 1e-5 * fabs(b); }}
        __device__ unsigned bits(__half x) {{ return __half_as_ushort(x); }}
        __device__ unsigned bits(__nv_bfloat16 x) {{ return __bfloat16_as_ushort(x); }}
        __global__ void k(unsigned* out) {{
            if (threadIdx.x) return;
            const int z = *out; const unsigned u = z; const float f = z; const double d = z;
            {}
        }}",
        String::from_iter(checks)
    );
    let results = output(&Program::new(source), lines.len() as u32);
    let failed: Vec<_> = lines.iter().zip(results).filter(|(_, holds)| *holds == 0).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}

#[test]
fn integer_intrinsics_give_cudas_results() {
    check(
        "__brev(u + 6) == 0x60000000 && __brevll(u + 1) == 1ull << 63
        __clz(z) == 32 && __clzll(z + 1) == 63 && __ffs(z) == 0 && __ffsll((z + 1ll) << 40) == 41
        __fns(u + 0xb4, 0, 2) == 4 && __fns(u + 0xb4, 6, -2) == 4 && __fns(u + 0xb4, 8, 1) == ~0u
        __byte_perm(u + 0x33221100, 0x77665544, 0x1470) == 0x11447700
        __funnelshift_l(u + 0x80000000, 1, 33) == 3 && __funnelshift_rc(u + 5, 9, 40) == 9
        __umul24(u + 0x1000002, 3) == 6 && __mul24(z + 0xffffff, 2) == -2
        __mulhi(z - 1, 5) == -1 && __umulhi(u - 1, 5) == 4 && __umul64hi(d + 0x1p63, 6) == 3
        __rhadd(z + 0x7fffffff, 0x7ffffffe) == 0x7fffffff && __uhadd(u - 1, u - 2) == u - 2
        __sad(z - 3, 4, 1) == 8 && __usad(u + 3, 10, 0) == 7
        __dp4a(z + 0x01ff0203, 0x01010101, 10) == 15 && __dp4a(u + 0x01ff0203, 0x01010101u, 0u) == 261
        __dp2a_hi(z + 0x0002ffff, 0x03040000, 0) == 2
        __vadd4(u + 0xff017f80, 0x01010101) == 0x00028081 && __vaddss4(u + 0xff017f80, 0x010101ff) == 0x00027f80
        __vsubus2(u + 0x00010005, 0x00020001) == 4 && __vabsdiffu4(u + 0x0a01, 0x0105) == 0x0904
        __vcmpgts4(u + 0xff01, 0x0100) == 0xff && __vsetltu2(u + 1, 0x10001) == 0x10000
        __vmaxs2(u + 0xffff0002, 0x00010001) == 0x00010002 && __vsadu4(u + 0x0a01, 0x0105) == 13
        __vavgs4(u + 0xff01, 0xfe02) == 0xfe02 && __vabsss4(u + 0x80fe) == 0x7f02
        min(z - 1, 1u) == 1 && max(z + 1ll, 2ll) == 2 && umin(u + 3, 2) == 2 && abs(z - 2) == 2",
    );
}

#[test]
fn conversions_round_and_saturate() {
    check(
        "__float2int_rn(f + 2.5f) == 2 && __float2int_rn(f + 3.5f) == 4 && __float2int_rz(f - 2.7f) == -2
        __float2int_ru(f + 2.1f) == 3 && __float2int_rd(f - 2.1f) == -3
        __float2int_rn(f + 1e20f) == 0x7fffffff && __float2uint_rn(f - 5) == 0 && __float2int_rn(f / f) == 0
        __double2int_rn(d / d) == int(0x80000000) && __float2ll_rz(f / f) == 1ll << 63
        __double2ull_ru(d + 1e30) == ~0ull && __double2ll_rd(d - 0.5) == -1
        __int2float_rz(z + 0x1000003) == 0x1000002 && __int2float_ru(z + 0x1000001) == 0x1000002
        __ull2float_rd(u + ~0ull) < 0x1p64f && __double2float_rd(d + 0.1) < __double2float_ru(d + 0.1)
        __hiloint2double(z + 0x40000000, 0) == 2 && __double2hiint(d + 2) == 0x40000000
        __fadd_ru(f + 1, 1e-20f) > 1 && __fadd_rz(f + 1, 1e-20f) == 1 && __dsub_rd(d + 1, 1e-30) < 1
        __fdiv_rd(f + 1, 3) < __fdiv_ru(f + 1, 3) && __fsqrt_rd(f + 2) < __fsqrt_ru(f + 2)
        __fmaf_rn(f + 4097, 4097, -16785408) == 1 && __drcp_rn(d + 4) == 0.25
        __saturatef(f + 2) == 1 && __saturatef(f / f) == 0 && fminf(f / f, 1) == 1 && max(f / f, 1.f) == 1",
    );
}

#[test]
fn cudas_own_maths_functions_are_there() {
    check(
        "sinpif(f + 1) == 0 && sinpif(f + 2.5f) == 1 && cospi(d + 0.5) == 0 && near(cospif(f + 0.25f), 0.70710678)
        near(rsqrtf(f + 4), 0.5) && near(rsqrt(d + 4), 0.5) && near(rcbrtf(f + 8), 0.5)
        near(erfinvf(f + 0.5f), 0.47693628) && near(erfcinv(d + 1e-10), 4.57282497) && near(erfcx(d + 30), 0.01879589)
        near(normcdff(f + 1), 0.84134475) && near(normcdfinv(d + 0.975), 1.95996398)
        near(norm3df(f + 1, 2, 2), 3) && near(rnorm4d(d + 1, 1, 1, 1), 0.5) && near(rhypotf(f + 3, 4), 0.2)
        near(cyl_bessel_i0f(f + 2), 2.2795853) && near(cyl_bessel_i1(d + 2), 1.59063685)
        near(__expf(f + 1), 2.7182818) && near(__logf(f + 10), 2.3025851) && near(__powf(f + 2, 3), 8)
        near(__sinf(f + 1), 0.84147098) && near(__exp10f(f + 2), 100) && near(__log2f(f + 8), 3)
        near(__fdividef(f + 1, 4), 0.25) && near(exp10f(f + 2), 100) && sizeof(sqrt(f)) == 4",
    );
}

#[test]
fn sixteen_bit_floats_round_once() {
    check(
        "bits(__float2half(f + 1.00048828125f)) == 0x3c00 && bits(__float2half_ru(f + 1.0001f)) == 0x3c01
        bits(__float2half_rz(f + 1e6f)) == 0x7bff && bits(__float2half_rn(f + 1e6f)) == 0x7c00
        bits(__float2half_rd(f - 1e-10f)) == 0x8001 && bits(__float2half(f / f)) == 0x7fff
        bits(__double2half(d + 1.00048828125 + 1e-12)) == 0x3c01 && bits(__int2half_rz(z + 2051)) == 0x6801
        __half2int_rn(__float2half(f + 2.5f)) == 2 && __half2short_rz(__float2half(f + 6e4f)) == 32767
        bits(__float2bfloat16(f + 1.01171875f)) == 0x3f82 && bits(__float2bfloat16_rz(f + 1.015f)) == 0x3f81
        float(__hfma(__half(f + 33), __half(65.f), __half(-2144.f))) == 1
        float(__hadd_sat(__half(f + 1), __half(1.f))) == 1 && float(__hmax(__half(f / f), __half(2.f))) == 2
        __hisnan(__hmax_nan(__half(f / f), __half(2.f))) && __hisinf(__half(f - 1e9f)) == -1
        __hltu(__half(f / f), __half(1.f)) && !__hne(__half(f / f), __half(1.f))
        __high2float(__hmul2(__floats2half2_rn(f + 1, 3), __float2half2_rn(2))) == 6
        __low2float(__lowhigh2highlow(__floats2bfloat162_rn(f + 1, 3))) == 3
        float(hsqrt(__half(f + 9))) == 3 && float(hfloor(__nv_bfloat16(f + 2.5f))) == 2",
    );
}

#[test]
fn atomics_and_vector_types_are_cudas() {
    let body = "CHECK(atomicInc(&v[0], 1u) == 1 && v[0] == 0 && atomicDec(&v[0], 5u) == 0 && v[0] == 5);
        CHECK(atomicCAS(&v[1], 9u, 7u) == 2 && atomicCAS(&v[1], 2u, 7u) == 2 && atomicExch(&v[1], 3u) == 7);
        CHECK(atomicXor_block(&v[1], 1u) == 3 && atomicMax_system(&v[1], 3u) == 2 && v[1] == 3);
        CHECK(alignof(float4) == 16 && alignof(float3) == 4 && alignof(short4) == 8 && alignof(double2) == 16 && alignof(char2) == 2);
        CHECK(make_float3(1, 2, 3).z == 3 && __float_as_uint(1) == 0x3f800000 && __ldg(&v[2]) == 3 && warpSize == 32);";
    run(&mut vec![1u32, 2, 3].to_device(&device()).unwrap(), "marshal::Slice<unsigned>", body);
}

#[test]
fn eight_bit_floats_convert() {
    check(
        "__nv_fp8_e4m3(f + 1.0625f).__x == 0x38 && __nv_fp8_e4m3(f + 1.1875f).__x == 0x3a && __nv_fp8_e4m3(f).__x == 0
        __nv_fp8_e4m3(f - 1e9f).__x == 0xfe && __nv_cvt_float_to_fp8(f + 500, __NV_NOSAT, __NV_E4M3) == 0x7f
        __nv_fp8_e5m2(f + 1e9f).__x == 0x7b && __nv_cvt_float_to_fp8(f + 1e9f, __NV_NOSAT, __NV_E5M2) == 0x7c
        float(__nv_fp8_e4m3(f + 0.002f)) == 0x1p-9f && float(__nv_fp8_e5m2(__half(f + 3.3f))) == 3.5f
        int(__nv_fp8_e4m3(z + 448)) == 448 && isnan(float(__nv_fp8_e4m3(f / f)))
        float2(__nv_fp8x2_e4m3(make_float2(f + 1, 2))).y == 2 && float4(__nv_fp8x4_e5m2(make_float4(f, 1, 2, 3))).w == 3",
    );
}
