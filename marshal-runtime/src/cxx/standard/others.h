// Names that reach a source under nvcc through the host's headers and the runtime's.

typedef unsigned short ushort;
typedef unsigned uint;
typedef unsigned long ulong;
typedef long ssize_t;
#define offsetof(type, member) MARSHAL_OFFSET(member, type)
#define RAND_MAX 2147483647
#define CUDA_VERSION MARSHAL_CUDA_VERSION
#define CUDART_VERSION MARSHAL_CUDA_VERSION
typedef unsigned long long CUdeviceptr;
typedef unsigned long long CUtexObject;
typedef unsigned long long CUsurfObject;
typedef float cufftReal;
typedef double cufftDoubleReal;
typedef float2 cufftComplex;
typedef double2 cufftDoubleComplex;
