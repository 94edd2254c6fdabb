// <cstddef>, <cstdio> and <cstdlib> under NVRTC.

namespace std {
using ::abs, ::clock, ::free, ::labs, ::llabs, ::malloc, ::printf, ::ptrdiff_t, ::size_t;
using nullptr_t = decltype(nullptr);
}  // namespace std
