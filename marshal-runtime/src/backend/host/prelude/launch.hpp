// How a library's threads are started, and how they call the scheduler. abi.rs has the same types.

// Rust looks for these texts in a library, from which the linker has dropped all that its kernel cannot reach.
inline char marshal_synchronises[] = "marshal: synchronises";
inline char marshal_needs_ptx[] = "marshal: needs a GPU for inline PTX";
inline char marshal_needs_textures[] = "marshal: needs a GPU for textures or surfaces";
inline char marshal_needs_tensor_cores[] = "marshal: needs a GPU for tensor cores";
inline char marshal_needs_cub[] = "marshal: needs a GPU for CUB";
inline char marshal_needs_curand[] = "marshal: needs a GPU for cuRAND";
inline char marshal_needs_pipelines[] = "marshal: needs a GPU for asynchronous copies or barriers";
inline char marshal_needs_grid[] = "marshal: needs a GPU for a barrier across blocks";

alignas(1024) inline unsigned char marshal_dynamic_shared[227 << 10];

namespace marshal::host {

enum class Scope : unsigned { Block, Warp, Active, Trap };

struct Meeting {
    Scope scope;
    unsigned group, operation;
    unsigned long long value;
};

struct Outcome {
    unsigned members, votes;
    const unsigned long long* values;
};

using AnyKernel = void (*)();
using Call = void (*)(AnyKernel, const void* const*);

struct Launch {
    uint3 grid, block;
    const void* const* arguments;
    Outcome (*meet)(const Meeting*);
    Call call;
    AnyKernel kernel;
};

struct Threads {
    uint3 first_block, last_block, first_thread, last_thread;
};

struct Entry {
    void (*run)(const Launch*, const Threads*);
    Call call;
};

static const Launch* current;

inline void leave_in_library(const char* marker) { __asm__ volatile("" : : "r"(marker) : "memory"); }

// Ends the launch, not the process.
[[noreturn]] inline void trap() {
    // What the kernel has printed comes before the error, also in a pipe.
    fflush(stdout);
    const Meeting meeting{Scope::Trap, 0, 0, 0};
    current->meet(&meeting);
    __builtin_trap();
}

inline Outcome suspend(const Meeting& meeting) {
    const uint3 own_index = threadIdx;
    const Outcome outcome = current->meet(&meeting);
    threadIdx = own_index;
    return outcome;
}

// Waits while the block's other threads run.
inline Outcome meet(Scope scope, unsigned group, unsigned operation = 0, unsigned long long value = 0) {
    leave_in_library(marshal_synchronises);
    return suspend({scope, group, operation, value});
}

// For a thread that may be in a loop until another one acts. If the others have fibers, they sometimes get a turn.
inline void spin() {
    static unsigned char spins;
    if (++spins == 0) suspend({Scope::Warp, 0, 0, 0});
}

inline unsigned rank_in_block() { return threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z); }

// Inlined, the loops keep the kernel's arguments in registers.
template <class Body>
__attribute__((always_inline)) inline void each(uint3& index, uint3 first, uint3 last, Body body) {
    for (unsigned z = first.z; z <= last.z; z++) {
        for (unsigned y = first.y; y <= last.y; y++) {
            index.y = y, index.z = z;
            for (unsigned x = first.x; x <= last.x; x++) index.x = x, body();
        }
    }
}

template <class Body>
__attribute__((always_inline)) inline void each_thread(const Launch* launch, const Threads* threads, Body body) {
    current = launch, gridDim = launch->grid, blockDim = launch->block;
    const Threads own = *threads;
    each(blockIdx, own.first_block, own.last_block, [&] { each(threadIdx, own.first_thread, own.last_thread, body); });
}

// Loads the arguments of a kernel of this type one by one, and gives them to `use`.
template <class Use, class... Loaded>
void with_arguments(void (*)(), const void* const*, Use use, const Loaded&... arguments) {
    use(arguments...);
}

template <class First, class... Rest, class Use, class... Loaded>
void with_arguments(void (*)(First, Rest...), const void* const* bytes, Use use, const Loaded&... arguments) {
    with_arguments(static_cast<void (*)(Rest...)>(nullptr), bytes + 1, use, arguments..., load<First>(*bytes));
}

// The kernel is a constant here, so that it is compiled into the loop.
template <auto kernel>
void run_kernel(const Launch* launch, const Threads* threads) {
    with_arguments(kernel, launch->arguments, [&](const auto&... arguments) {
        each_thread(launch, threads, [&] { kernel(arguments...); });
    });
}

// Calls a module's own copy of a kernel of this type.
template <class Kernel>
void call_copy(AnyKernel any, const void* const* bytes) {
    const auto kernel = reinterpret_cast<Kernel>(any);
    with_arguments(kernel, bytes, [&](const auto&... arguments) { kernel(arguments...); });
}

inline void run_module(const Launch* launch, const Threads* threads) {
    each_thread(launch, threads, [&] { launch->call(launch->kernel, launch->arguments); });
}

}  // namespace marshal::host

[[noreturn]] inline void __trap() { marshal::host::trap(); }
[[noreturn]] inline void __brkpt() { marshal::host::trap(); }

// Stands where the source has what only a GPU can run.
[[noreturn]] inline void marshal_needs_a_gpu(const char* marker) {
    marshal::host::leave_in_library(marker);
    marshal::host::trap();
}

// The macros are expanded after the user's source, so they have no word that could be a macro of theirs.
using marshal_entry_type = marshal::host::Entry;
extern "C" __attribute__((visibility("default"))) marshal_entry_type marshal_entry;
extern "C" __attribute__((visibility("default"))) const volatile void* marshal_subject;

template <auto kernel>
constexpr marshal_entry_type marshal_kernel_entry{marshal::host::run_kernel<kernel>, marshal::host::call_copy<decltype(kernel)>};
constexpr marshal_entry_type marshal_module_entry{marshal::host::run_module, nullptr};

#define MARSHAL_SUBJECT(...) const volatile void* marshal_subject = (const volatile void*)&__VA_ARGS__;
#define MARSHAL_KERNEL(...) marshal_entry_type marshal_entry = marshal_kernel_entry<&__VA_ARGS__>;
#define MARSHAL_MODULE marshal_entry_type marshal_entry = marshal_module_entry;

#include <assert.h>
