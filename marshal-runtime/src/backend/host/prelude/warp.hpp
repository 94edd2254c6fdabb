// Barriers, and what the threads of a warp do together.

namespace marshal::host {

// Threads meet only for the same operation, as on a GPU.
enum Operation : unsigned { Wait, Vote, Shuffle, Match, Reduce };

constexpr unsigned WHOLE_BLOCK = 1024;

inline unsigned lane() { return rank_in_block() % 32; }

template <class T>
Outcome exchange(unsigned mask, Operation operation, T value) {
    static_assert(sizeof(T) <= 8, "the threads of a warp exchange at most 8 bytes");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return meet(Scope::Warp, mask, operation, bits);
}

// `source` is a lane of the warp. Without such a thread the result is undefined on a GPU, and zero here.
template <class T>
T shuffle(unsigned mask, T value, unsigned source) {
    const Outcome outcome = exchange(mask, Shuffle, value);
    const unsigned long long bits = outcome.members >> source & 1 ? outcome.values[source] : 0;
    return load<T>(&bits);
}

template <class T>
unsigned lanes_with(const Outcome& outcome, T value) {
    unsigned lanes = 0;
    for (unsigned other = 0; other < 32; other++) lanes |= unsigned(!__builtin_memcmp(&outcome.values[other], &value, sizeof(T))) << other;
    return lanes & outcome.members;
}

template <class T, class Combine>
T reduce(unsigned mask, T value, Combine combine) {
    const Outcome outcome = exchange(mask, Reduce, value);
    for (unsigned other = 0; other < 32; other++)
        if (other != lane() && outcome.members >> other & 1) value = combine(value, load<T>(&outcome.values[other]));
    return value;
}

inline Outcome vote_in_block(bool vote) { return meet(Scope::Block, WHOLE_BLOCK, 0, vote); }

}  // namespace marshal::host

MARSHAL_BUILTIN void __syncthreads() { marshal::host::vote_in_block(false); }
MARSHAL_BUILTIN int __syncthreads_count(int vote) { return marshal::host::vote_in_block(vote).votes; }
MARSHAL_BUILTIN int __syncthreads_or(int vote) { return marshal::host::vote_in_block(vote).votes != 0; }
MARSHAL_BUILTIN int __syncthreads_and(int vote) { return marshal::host::vote_in_block(!vote).votes == 0; }

MARSHAL_BUILTIN void __syncwarp(unsigned mask = ~0u) { marshal::host::exchange(mask, marshal::host::Wait, 0); }

// The lanes that come to the same line before any of them has to go on.
MARSHAL_BUILTIN unsigned __activemask(unsigned line = __builtin_LINE()) {
    return marshal::host::meet(marshal::host::Scope::Active, line).members;
}

// Lets the block's other threads run, for one of which this one may be waiting.
MARSHAL_BUILTIN void __nanosleep(unsigned) { __syncwarp(0); }

MARSHAL_BUILTIN unsigned __ballot_sync(unsigned mask, int vote) {
    return marshal::host::exchange(mask, marshal::host::Vote, vote).votes;
}
MARSHAL_BUILTIN int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
MARSHAL_BUILTIN int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
MARSHAL_BUILTIN int __uni_sync(unsigned mask, int vote) {
    const auto outcome = marshal::host::exchange(mask, marshal::host::Vote, vote);
    return outcome.votes == 0 || outcome.votes == outcome.members;
}

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
    return marshal::host::shuffle(mask, value, (marshal::host::lane() & -width) | (source & (width - 1)));
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = marshal::host::lane();
    return marshal::host::shuffle(mask, value, lane % width >= delta % 32 ? lane - delta % 32 : lane);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32) {
    const unsigned lane = marshal::host::lane();
    return marshal::host::shuffle(mask, value, lane % width + delta % 32 < unsigned(width) ? lane + delta % 32 : lane);
}

// A lane can read from an earlier group of `width`, but not from a later one.
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32) {
    const unsigned lane = marshal::host::lane(), source = lane ^ (flipped & 31);
    return marshal::host::shuffle(mask, value, source <= (lane | (width - 1)) ? source : lane);
}

template <class T>
unsigned __match_any_sync(unsigned mask, T value) {
    return marshal::host::lanes_with(marshal::host::exchange(mask, marshal::host::Match, value), value);
}

template <class T>
unsigned __match_all_sync(unsigned mask, T value, int* all_match) {
    const auto outcome = marshal::host::exchange(mask, marshal::host::Match, value);
    *all_match = marshal::host::lanes_with(outcome, value) == outcome.members;
    return *all_match ? outcome.members : 0;
}

#define MARSHAL_REDUCTION(name, combined)                                                                    \
    template <class T>                                                                                       \
    auto name(unsigned mask, T value) {                                                                      \
        return marshal::host::reduce(mask, +value, [](auto a, auto b) -> decltype(a) { return combined; }); \
    }
MARSHAL_REDUCTION(__reduce_add_sync, unsigned(a) + unsigned(b))
MARSHAL_REDUCTION(__reduce_min_sync, b < a ? b : a)
MARSHAL_REDUCTION(__reduce_max_sync, b > a ? b : a)
MARSHAL_REDUCTION(__reduce_and_sync, a & b)
MARSHAL_REDUCTION(__reduce_or_sync, a | b)
MARSHAL_REDUCTION(__reduce_xor_sync, a ^ b)
