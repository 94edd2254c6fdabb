// Cooperative groups within a block, for the host device, with their reductions and scans.

#ifndef _COOPERATIVE_GROUPS_H_
#define _COOPERATIVE_GROUPS_H_

namespace cooperative_groups {

// Some lanes of one warp, or several whole warps.
class thread_group {
public:
    // `lanes` is zero for whole warps. A block's `width` is the largest, whatever it has.
    thread_group(unsigned width, unsigned lanes) : width_(width), lanes_(lanes) {}

    unsigned num_threads() const {
        const unsigned in_block = blockDim.x * blockDim.y * blockDim.z;
        return lanes_ ? __popc(lanes_) : width_ < in_block ? width_ : in_block;
    }
    unsigned size() const { return num_threads(); }
    unsigned thread_rank() const { return rank_of(::marshal::host::rank_in_block()); }
    void sync() const {
        if (lanes_) __syncwarp(lanes_); else ::marshal::host::meet(::marshal::host::Scope::Block, width_);
    }

    // Gives `read` a function from a rank to the `value` of that thread.
    template <class T_, class Read_>
    auto marshal_share(const T_& value, Read_ read) const {
        marshal_values[::marshal::host::rank_in_block()] = &value;
        sync();
        const auto result = read([this](unsigned rank) { return *static_cast<const T_*>(marshal_values[thread_of(rank)]); });
        sync();
        return result;
    }

    thread_group marshal_tile(unsigned width) const {
        if (width > 32) return {width, 0};
        const unsigned first = thread_rank() / width * width;
        unsigned lanes = 0;
        for (unsigned rank = first; rank < first + width && (!lanes_ || rank < size()); rank++) lanes |= 1u << thread_of(rank) % 32;
        return {32, lanes};
    }

    unsigned marshal_lanes() const { return lanes_; }

protected:
    unsigned rank_of(unsigned thread) const { return lanes_ ? __popc(lanes_ & ~(~0u << thread % 32)) : thread % width_; }
    unsigned thread_of(unsigned rank) const {
        return ::marshal::host::rank_in_block() / width_ * width_ + (lanes_ ? __fns(lanes_, 0, rank + 1) % 32 : rank);
    }

    unsigned width_, lanes_;

private:
    static inline const void* marshal_values[::marshal::host::WHOLE_BLOCK];
};

struct thread_block : thread_group {
    thread_block() : thread_group(::marshal::host::WHOLE_BLOCK, 0) {}
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 dim_threads() { return blockDim; }
    static dim3 group_dim() { return blockDim; }
};

// What tiles and coalesced groups have in common.
class marshal_part : public thread_group {
public:
    marshal_part(thread_group group, unsigned rank, unsigned count) : thread_group(group), rank_(rank), count_(count) {}

    unsigned meta_group_rank() const { return rank_; }
    unsigned meta_group_size() const { return count_; }

    template <class T_> T_ shfl(T_ value, unsigned rank) const {
        if constexpr (sizeof(T_) <= 8)
            if (lanes_) return __shfl_sync(lanes_, value, thread_of(rank % size()) % 32);
        return marshal_share(value, [&](auto of) { return of(rank % size()); });
    }
    template <class T_> T_ shfl_up(T_ value, unsigned by) const { return shfl(value, thread_rank() - (thread_rank() >= by ? by : 0)); }
    template <class T_> T_ shfl_down(T_ value, unsigned by) const { return shfl(value, thread_rank() + (thread_rank() + by < size() ? by : 0)); }
    template <class T_> T_ shfl_xor(T_ value, unsigned flipped) const { return shfl(value, thread_rank() ^ flipped); }

    int any(int vote) const {
        return lanes_ ? __any_sync(lanes_, vote) : ::marshal::host::meet(::marshal::host::Scope::Block, width_, 0, vote != 0).votes != 0;
    }
    int all(int vote) const { return !any(!vote); }
    unsigned ballot(int vote) const { return as_ranks(__ballot_sync(lanes_, vote)); }
    template <class T_> unsigned match_any(T_ value) const { return as_ranks(__match_any_sync(lanes_, value)); }
    template <class T_> unsigned match_all(T_ value, int& all_match) const { return as_ranks(__match_all_sync(lanes_, value, &all_match)); }

private:
    unsigned as_ranks(unsigned lanes) const {
        unsigned ranks = 0;
        for (; lanes; lanes &= lanes - 1) ranks |= 1u << rank_of(__ffs(lanes) - 1);
        return ranks;
    }

    unsigned rank_, count_;
};

struct coalesced_group : marshal_part {
    using marshal_part::marshal_part;
};

template <unsigned Size_, class Parent_ = void>
struct thread_block_tile : marshal_part {
    static_assert(Size_ && !(Size_ & (Size_ - 1)), "a tile's size is a power of two");
    thread_block_tile(const marshal_part& part) : marshal_part(part) {}
    static constexpr unsigned num_threads() { return Size_; }
    static constexpr unsigned size() { return Size_; }
};

struct grid_group {
    static bool is_valid() { return false; }
    static void sync() { marshal_needs_a_gpu(marshal_needs_grid); }
    static dim3 block_index() { return blockIdx; }
    static dim3 dim_blocks() { return gridDim; }
    static dim3 group_dim() { return gridDim; }
    static unsigned long long num_blocks() { return 1ULL * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() { return blockIdx.x + gridDim.x * (blockIdx.y + 1ULL * gridDim.y * blockIdx.z); }
    static unsigned long long num_threads() { return num_blocks() * thread_block().size(); }
    static unsigned long long size() { return num_threads(); }
    static unsigned long long thread_rank() { return block_rank() * thread_block().size() + thread_block().thread_rank(); }
};

template <unsigned Threads_ = 1024> struct block_tile_memory {};

inline grid_group this_grid() { return {}; }
inline thread_block this_thread_block() { return {}; }
template <unsigned Threads_> thread_block this_thread_block(block_tile_memory<Threads_>&) { return {}; }
inline coalesced_group coalesced_threads(unsigned line = __builtin_LINE()) { return {{32, __activemask(line)}, 0, 1}; }

inline coalesced_group tiled_partition(const thread_group& parent, unsigned width) {
    return {parent.marshal_tile(width), parent.thread_rank() / width, (parent.size() + width - 1) / width};
}
template <unsigned Size_, class Parent_>
thread_block_tile<Size_, Parent_> tiled_partition(const Parent_& parent) { return tiled_partition(parent, Size_); }
inline thread_block_tile<1> this_thread() { return tiled_partition(thread_block(), 1); }

template <class Label_>
coalesced_group labeled_partition(const marshal_part& parent, Label_ label) {
    const unsigned all = parent.marshal_lanes(), lanes = __match_any_sync(all, label), first = lanes & -lanes;
    const unsigned leaders = __ballot_sync(all, first >> ::marshal::host::lane() == 1);
    return {{32, lanes}, unsigned(__popc(leaders & (first - 1))), unsigned(__popc(leaders))};
}
inline coalesced_group binary_partition(const marshal_part& parent, bool vote) {
    return {labeled_partition(parent, vote), vote, 2};
}

template <class Group_> void sync(const Group_& group) { group.sync(); }
template <class Group_> auto thread_rank(const Group_& group) { return group.thread_rank(); }
template <class Group_> auto group_size(const Group_& group) { return group.size(); }

template <class Group_, class Function_, class... Arguments_>
void invoke_one(const Group_& group, Function_&& function, Arguments_&&... arguments) {
    if (group.thread_rank() == 0) function(static_cast<Arguments_&&>(arguments)...);
}

#define MARSHAL_COMBINER(name, result) \
    template <class T_> struct name { T_ operator()(T_ a, T_ b) const { return result; } };
MARSHAL_COMBINER(plus, a + b) MARSHAL_COMBINER(less, b < a ? b : a) MARSHAL_COMBINER(greater, a < b ? b : a)
MARSHAL_COMBINER(bit_and, a & b) MARSHAL_COMBINER(bit_or, a | b) MARSHAL_COMBINER(bit_xor, a ^ b)

// Combines the values of the first `count` threads.
template <class T_, class Combine_>
T_ marshal_fold(const thread_group& group, T_ value, unsigned count, Combine_ combine) {
    return group.marshal_share(value, [&](auto of) {
        T_ result = count ? of(0) : T_();
        for (unsigned rank = 1; rank < count; rank++) result = combine(result, of(rank));
        return result;
    });
}
template <class T_, class Combine_>
T_ reduce(const thread_group& group, T_ value, Combine_ combine) { return marshal_fold(group, value, group.size(), combine); }
template <class T_, class Combine_ = plus<T_>>
T_ inclusive_scan(const thread_group& group, T_ value, Combine_ combine = {}) { return marshal_fold(group, value, group.thread_rank() + 1, combine); }
template <class T_, class Combine_ = plus<T_>>
T_ exclusive_scan(const thread_group& group, T_ value, Combine_ combine = {}) { return marshal_fold(group, value, group.thread_rank(), combine); }

// Each thread copies its share at once.
template <class T_>
void memcpy_async(const thread_group& group, T_* to, const T_* from, decltype(sizeof 0) bytes) {
    const auto first = bytes * group.thread_rank() / group.size(), last = bytes * (group.thread_rank() + 1) / group.size();
    __builtin_memcpy((char*)to + first, (const char*)from + first, last - first);
}
inline void wait(const thread_group& group) { group.sync(); }
template <unsigned Stages_> void wait_prior(const thread_group& group) { group.sync(); }

}  // namespace cooperative_groups

#endif
