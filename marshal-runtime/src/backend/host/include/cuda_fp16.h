// CUDA's 16-bit floats, for the host device.

#ifndef __CUDA_FP16_H__
#define __CUDA_FP16_H__

#define MARSHAL_ONE __half
#define MARSHAL_TWO __half2
#define MARSHAL_ONE_RAW __half_raw
#define MARSHAL_TWO_RAW __half2_raw
#define MARSHAL_BITS ::marshal::Half
#define MARSHAL_DOUBLED __half2half2
#define MARSHAL_NAME(before, after) before##half##after
#include <marshal_16_bits.hpp>

typedef __half half, nv_half, __nv_half;
typedef __half2 half2, nv_half2, __nv_half2;

#define CUDART_ZERO_FP16 __ushort_as_half(0x0000)
#define CUDART_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define CUDART_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define CUDART_ONE_FP16 __ushort_as_half(0x3c00)
#define CUDART_MAX_NORMAL_FP16 __ushort_as_half(0x7bff)
#define CUDART_INF_FP16 __ushort_as_half(0x7c00)
#define CUDART_NAN_FP16 __ushort_as_half(0x7fff)

#endif
