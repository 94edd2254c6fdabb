// <cstring> under NVRTC. CUDA has no other functions of it.

namespace std { using ::memcpy, ::memset, ::size_t; }
