// A CUDA driver with no GPU behind it, which has only functions that CUDA 11.8 has.
//
// It does queued work as late as it may, reading ordinary memory only then, and aborts if memory is
// freed before the work that uses it. STAND_IN_VERSION, _CARD and _CARDS say what it claims to be,
// and STAND_IN_LACKS what it refuses. Built with -DSTUB, it is a toolkit's stub.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>

enum Result { SUCCESS, NO_MEMORY = 2, IS_STUB = 34, NO_JIT = 223, NOT_READY = 600, UNSUPPORTED = 801,
              CAPTURE_UNSUPPORTED = 900, CAPTURE_INVALIDATED, CAPTURE_IMPLICIT = 906, UNKNOWN = 999 };

#ifdef STUB

extern "C" Result cuInit(unsigned) { return IS_STUB; }

#else

struct Stream { bool is_blocking; size_t work_awaited = 0; };
struct Event { size_t work_before; };
struct Work { const char* memory[2]; std::function<void()> run; };
// Never destroyed, since the tests' threads may outlive main.
struct State {
    std::recursive_mutex lock;
    std::deque<Work> queue;
    size_t done = 0;
    std::map<char*, size_t> allocations;
    Stream* captured = nullptr;
    bool is_capture_spoilt = false;
    int waits_to_fail = 0, peer_grants = 0;
    std::string last_module;
}& state = *new State;
thread_local void* current_context;

#define LOCKED std::lock_guard<std::recursive_mutex> locked(state.lock)

static int setting(const char* name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }
static bool lacks(const char* what) { return getenv("STAND_IN_LACKS") && !strcmp(getenv("STAND_IN_LACKS"), what); }

static bool is_implicit(Stream* stream) { return !stream && state.captured && state.captured->is_blocking; }

// What the stream's capture, or that of a blocking one, makes of anything but a launch.
static Result use(Stream* stream) {
    if (!is_implicit(stream) && !(stream && stream == state.captured)) return SUCCESS;
    state.is_capture_spoilt = true;
    return stream ? CAPTURE_UNSUPPORTED : CAPTURE_IMPLICIT;
}

static Result enqueue(Stream* stream, const void* a, const void* b, std::function<void()> run) {
    LOCKED;
    if (Result refusal = use(stream)) return refusal;
    state.queue.push_back({{(const char*)a, (const char*)b}, run});
    return SUCCESS;
}

static Result finish(size_t count = SIZE_MAX) {
    LOCKED;
    for (; !state.queue.empty() && state.done < count; state.done++) {
        auto run = state.queue.front().run;
        state.queue.pop_front();
        run();
    }
    return SUCCESS;
}

static Result wait(size_t count = SIZE_MAX) {
    LOCKED;
    if (state.waits_to_fail == 0) return finish(count);
    state.waits_to_fail--;
    return UNKNOWN;
}

static Result allocate(char** address, size_t bytes) {
    LOCKED;
    if (bytes > 1ull << 32) return NO_MEMORY;
    *address = (char*)memset(aligned_alloc(256, (bytes + 255) / 256 * 256), 0xa5, bytes);
    state.allocations[*address] = bytes;
    return SUCCESS;
}

static void release(char* address) {
    state.allocations.erase(address);
    free(address);
}

static Result release_now(char* address) {
    LOCKED;
    for (const Work& work : state.queue)
        for (const char* used : work.memory)
            if (used >= address && used < address + state.allocations.at(address)) {
                fputs("memory was freed before the work that uses it\n", stderr);
                abort();
            }
    release(address);
    return SUCCESS;
}

static Result copy(void* to, const void* from, size_t bytes, Stream* stream) {
    return enqueue(stream, to, from, [=] { memcpy(to, from, bytes); });
}

template <class T, class Value>
static Result give(T* place, Value value) { return *place = T(value), SUCCESS; }

extern "C" {

// For the tests.
size_t stand_in_allocations() { LOCKED; return finish(), state.allocations.size(); }
const char* stand_in_last_module() { return state.last_module.c_str(); }
int stand_in_peer_grants() { LOCKED; return state.peer_grants; }
bool stand_in_awaits_all(Stream* stream) { LOCKED; return stream->work_awaited == state.done + state.queue.size(); }
void stand_in_fail_waits(int count) { LOCKED; state.waits_to_fail = count; }

Result cuInit(unsigned) { return SUCCESS; }
// NVRTC 13 asks for this whenever there is a driver.
Result cuGetExportTable(const void**, const void*) { return UNSUPPORTED; }
Result cuDriverGetVersion(int* version) { return give(version, setting("STAND_IN_VERSION", 13000)); }
Result cuGetErrorString(int, const char** text) { return give(text, "from the stand-in"); }
Result cuDeviceGetCount(int* count) { return give(count, setting("STAND_IN_CARDS", 1)); }
Result cuDeviceGet(int* card, int number) { return give(card, number); }
Result cuDeviceGetName(char* name, int, int) { return strcpy(name, "Stand-in"), SUCCESS; }
Result cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, 1ull << 32); }
Result cuDeviceGetAttribute(int* value, int attribute, int) {
    const int card = setting("STAND_IN_CARD", 90), major = 75, minor = 76;
    return give(value, attribute == major ? card / 10 : attribute == minor ? card % 10 : 1);
}

Result cuDevicePrimaryCtxRetain(void** context, int card) { return give(context, (char*)&state + card); }
Result cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Result cuCtxGetCurrent(void** context) { return give(context, current_context); }
Result cuCtxSetCurrent(void* context) { return give(&current_context, context); }
Result cuCtxSynchronize() { LOCKED; return use(state.captured) ?: finish(); }

Result cuStreamCreate(Stream** stream, unsigned flags) { return give(stream, new Stream{flags == 0}); }
Result cuStreamDestroy_v2(Stream*) { return SUCCESS; }
Result cuStreamSynchronize(Stream* stream) { LOCKED; return use(stream) ?: wait(); }
Result cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
    LOCKED;
    if (stream && stream->work_awaited < event->work_before) stream->work_awaited = event->work_before;
    return use(stream);
}
Result cuThreadExchangeStreamCaptureMode(int*) { return SUCCESS; }
Result cuStreamBeginCapture_v2(Stream* stream, int) { LOCKED; return give(&state.captured, stream); }
Result cuStreamIsCapturing(Stream* stream, int* status) {
    LOCKED;
    return is_implicit(stream) ? CAPTURE_IMPLICIT : give(status, stream && stream == state.captured);
}
Result cuStreamEndCapture(Stream*, void** graph) {
    LOCKED;
    state.captured = nullptr;
    return state.is_capture_spoilt ? CAPTURE_INVALIDATED : give(graph, &state);
}
Result cuGraphDestroy(void*) { return SUCCESS; }

Result cuEventCreate(Event** event, unsigned) { return give(event, new Event{0}); }
Result cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }
Result cuEventRecord(Event* event, Stream* stream) {
    LOCKED;
    return use(stream) ?: give(&event->work_before, state.done + state.queue.size());
}
Result cuEventQuery(Event* event) { LOCKED; return state.done >= event->work_before ? SUCCESS : NOT_READY; }
Result cuEventSynchronize(Event* event) { return wait(event->work_before); }

Result cuMemAlloc_v2(char** address, size_t bytes) { return allocate(address, bytes); }
Result cuMemFree_v2(char* address) { return release_now(address); }
Result cuMemHostAlloc(char** address, size_t bytes, unsigned) {
    return lacks("pinning") ? NO_MEMORY : allocate(address, bytes);
}
Result cuMemFreeHost(char* address) { return release_now(address); }
Result cuMemHostRegister_v2(char*, size_t, unsigned) { return UNSUPPORTED; }
Result cuPointerGetAttributes(unsigned, int*, void**, char*) { return SUCCESS; }
Result cuMemPoolCreate(void** pool, const void*) { return lacks("pools") ? UNSUPPORTED : give(pool, &state); }
Result cuMemPoolSetAttribute(void*, int, void*) { return SUCCESS; }
Result cuMemPoolTrimTo(void*, size_t) { return SUCCESS; }
Result cuMemAllocFromPoolAsync(char** address, size_t bytes, void*, Stream* stream) {
    LOCKED;
    return lacks("address space") ? NO_MEMORY : use(stream) ?: allocate(address, bytes);
}
Result cuMemFreeAsync(char* address, Stream* stream) {
    if (lacks("pools") || lacks("address space")) return UNSUPPORTED;
    return enqueue(stream, nullptr, nullptr, [=] { release(address); });
}

Result cuMemcpyHtoDAsync_v2(void* to, void* from, size_t bytes, Stream* stream) { return copy(to, from, bytes, stream); }
Result cuMemcpyDtoHAsync_v2(void* to, void* from, size_t bytes, Stream* stream) { return copy(to, from, bytes, stream); }
Result cuMemcpyDtoDAsync_v2(void* to, void* from, size_t bytes, Stream* stream) { return copy(to, from, bytes, stream); }
Result cuMemcpyPeerAsync(void* to, void*, void* from, void*, size_t bytes, Stream* stream) { return copy(to, from, bytes, stream); }
Result cuDeviceCanAccessPeer(int* can, int, int) { return give(can, !lacks("peer access")); }
Result cuMemPoolSetAccess(void*, const void*, size_t) { LOCKED; return give(&state.peer_grants, state.peer_grants + 1); }
Result cuCtxEnablePeerAccess(void*, unsigned) { LOCKED; return give(&state.peer_grants, state.peer_grants + 1); }
Result cuMemsetD8Async(void* to, unsigned char byte, size_t bytes, Stream* stream) {
    return enqueue(stream, to, nullptr, [=] { memset(to, byte, bytes); });
}

struct Side { size_t x, y; int memory_type; char *host, *device; void* array; size_t pitch; };
struct Rectangle { Side from, to; size_t width, height; };
Result cuMemcpy2DAsync_v2(const Rectangle* both, Stream* stream) {
    auto line = [](const Side& side, size_t row) { return (side.memory_type == 1 ? side.host : side.device) + row * side.pitch; };
    for (size_t row = 0; row < both->height; row++)
        if (Result refusal = copy(line(both->to, row), line(both->from, row), both->width, stream)) return refusal;
    return SUCCESS;
}

Result cuModuleLoadData(void** module, const char* code) {
    LOCKED;
    const bool is_cubin = !strncmp(code, "\177ELF", 4);
    // It runs no kernels, so it refuses marshal's own.
    if (!is_cubin && strstr(code, ".entry place_blocks")) return NO_JIT;
    state.last_module = is_cubin ? "a cubin" : code;
    return !is_cubin && lacks("a compiler") ? NO_JIT : give(module, &state);
}
Result cuModuleUnload(void*) { return SUCCESS; }
Result cuModuleGetFunction(void** function, void*, const char*) { return give(function, &state); }
Result cuFuncGetAttribute(int* value, int, void*) { return give(value, 1024); }

Result cuLaunchKernel(void*, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream* stream, void**, void**) {
    LOCKED;
    return is_implicit(stream) ? use(stream) : SUCCESS;
}

}  // extern "C"

#endif
