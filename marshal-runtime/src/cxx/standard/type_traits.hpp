// <type_traits> under NVRTC: the toolkit's own, under its usual name.

#include <cuda/std/type_traits>

namespace std { using namespace ::cuda::std; }
