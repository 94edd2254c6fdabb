// The rest of <cstdint> under NVRTC. The fast types are the exact ones, as in cuda/std.

#define MARSHAL_INTEGERS(sign, bits)                                             \
    typedef sign##bits##_t sign##_least##bits##_t, sign##_fast##bits##_t;        \
    namespace std { using ::sign##bits##_t, ::sign##_least##bits##_t, ::sign##_fast##bits##_t; }
MARSHAL_INTEGERS(int, 8) MARSHAL_INTEGERS(int, 16) MARSHAL_INTEGERS(int, 32) MARSHAL_INTEGERS(int, 64)
MARSHAL_INTEGERS(uint, 8) MARSHAL_INTEGERS(uint, 16) MARSHAL_INTEGERS(uint, 32) MARSHAL_INTEGERS(uint, 64)

namespace std { using ::intptr_t, ::uintptr_t, ::intmax_t, ::uintmax_t, ::size_t; }
