// <utility> under NVRTC, which has `move` and `forward` built in. The rest is the toolkit's.

#if __has_include(<cuda/std/utility>)
#include <cuda/std/utility>

namespace std { using namespace ::cuda::std; }
#endif
