//! Names that generated C++ avoids. Users' kernels spell the resulting names, so these lists must never change.

const KEYWORDS: &str = "
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires return
    short signed sizeof static static_assert static_cast struct switch template this thread_local
    throw true try typedef typeid typename typeof union unsigned using virtual void volatile
    wchar_t while xor xor_eq";

const CUDA: &str = "
    __align__ __constant__ __device__ __forceinline__ __global__ __grid_constant__ __host__
    __launch_bounds__ __managed__ __noinline__ __restrict__ __shared__
    blockDim blockIdx gridDim threadIdx warpSize";

/// Macros of the compilers, and of the C headers that nvcc always includes.
const MACROS: &str = "
    BIG_ENDIAN BUFSIZ BYTE_ORDER CHAR_BIT CHAR_MAX CHAR_MIN EOF EXIT_FAILURE EXIT_SUCCESS FP_INFINITE
    FP_NAN FP_NORMAL FP_SUBNORMAL FP_ZERO HUGE_VAL INFINITY INT_MAX INT_MIN LITTLE_ENDIAN LONG_MAX
    LONG_MIN M_E M_PI NAME_MAX NAN NULL PATH_MAX RAND_MAX SEEK_CUR SEEK_END SEEK_SET SIZE_MAX
    UINT_MAX ULONG_MAX errno linux math_errhandling stderr stdin stdout unix";

/// What is already declared at global scope, where only a type's name can collide.
const GLOBALS: &str = "
    FILE abs clock cos dim3 div exp floor free gamma index int16_t int32_t int64_t int8_t log marshal
    max min norm pow ptrdiff_t rand random remove round select sin size_t sqrt std system tan time
    tm uint uint16_t uint32_t uint64_t uint8_t ulong ushort";

const VECTOR_ELEMENTS: &str = "char uchar short ushort int uint long ulong longlong ulonglong float double";

fn lists(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|word| word == name)
}

pub fn for_members(name: &str) -> bool {
    [KEYWORDS, CUDA, MACROS].iter().any(|list| lists(list, name))
}

pub fn for_types(name: &str) -> bool {
    let is_vector =
        name.strip_suffix(['1', '2', '3', '4']).is_some_and(|element| lists(VECTOR_ELEMENTS, element));
    for_members(name) || lists(GLOBALS, name) || is_vector
}

/// Whether `#undef name` is an error.
pub fn for_macros(name: &str) -> bool {
    lists("and and_eq bitand bitor compl defined not not_eq or or_eq xor xor_eq", name)
}
