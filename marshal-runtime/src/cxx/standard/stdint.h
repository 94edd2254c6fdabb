// <stdint.h>. MARSHAL_INT64 is `long` on the host, as in its library, and `long long` under NVRTC, as in cuda/std.

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef MARSHAL_INT64 int64_t;
typedef unsigned MARSHAL_INT64 uint64_t;
typedef MARSHAL_INT64 intptr_t;
typedef unsigned MARSHAL_INT64 uintptr_t;
typedef MARSHAL_INT64 intmax_t;
typedef unsigned MARSHAL_INT64 uintmax_t;

#define INT8_MIN (-127 - 1)
#define INT8_MAX 127
#define UINT8_MAX 255
#define INT8_C(number) number
#define UINT8_C(number) number
#define INT16_MIN (-32767 - 1)
#define INT16_MAX 32767
#define UINT16_MAX 65535
#define INT16_C(number) number
#define UINT16_C(number) number
#define INT32_MIN (-2147483647 - 1)
#define INT32_MAX 2147483647
#define UINT32_MAX 4294967295U
#define INT32_C(number) number
#define UINT32_C(number) number##U
#define INT64_MIN (-9223372036854775807LL - 1)
#define INT64_MAX 9223372036854775807LL
#define UINT64_MAX 18446744073709551615ULL
#define INT64_C(number) number##LL
#define UINT64_C(number) number##ULL
#define INTPTR_MAX 9223372036854775807LL
#define UINTPTR_MAX 18446744073709551615ULL
#define PTRDIFF_MAX 9223372036854775807LL
#define SIZE_MAX 18446744073709551615ULL
