// CUDA's bfloat16, for the host device.

#ifndef __CUDA_BF16_H__
#define __CUDA_BF16_H__

#include <cuda_fp16.h>

#define MARSHAL_ONE __nv_bfloat16
#define MARSHAL_TWO __nv_bfloat162
#define MARSHAL_ONE_RAW __nv_bfloat16_raw
#define MARSHAL_TWO_RAW __nv_bfloat162_raw
#define MARSHAL_BITS ::marshal::BFloat16
#define MARSHAL_DOUBLED __bfloat162bfloat162
#define MARSHAL_NAME(before, after) before##bfloat16##after
#include <marshal_16_bits.hpp>

typedef __nv_bfloat16 nv_bfloat16;
typedef __nv_bfloat162 nv_bfloat162;

#define CUDART_ZERO_BF16 __ushort_as_bfloat16(0x0000)
#define CUDART_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define CUDART_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define CUDART_ONE_BF16 __ushort_as_bfloat16(0x3f80)
#define CUDART_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7f7f)
#define CUDART_INF_BF16 __ushort_as_bfloat16(0x7f80)
#define CUDART_NAN_BF16 __ushort_as_bfloat16(0x7fff)

#endif
