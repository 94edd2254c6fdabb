// Moves runs that were packed before they had a place. After a change here, run scripts/build-ptx.
typedef unsigned long long u64;

// As in image/pack/early.rs.
constexpr u64 HOLE_BIT = 1ull << 63;

// As in relocate.rs.
struct Move {
    unsigned char* to;
    const unsigned char* from;
    u64 bytes;
    const u64* marks;
    u64 first_mark, heap, first_hole;
};

// A block takes a move. The addresses of the holes come after the last.
extern "C" __global__ void relocate(const Move* moves, u64 count) {
    const u64* holes = (const u64*)(moves + count);
    for (u64 number = blockIdx.x; number < count; number += gridDim.x) {
        Move move = moves[number];
        u64 words = ((u64)move.to | (u64)move.from) % 8 || !move.from ? 0 : move.bytes / 8;
        for (u64 index = threadIdx.x; index < words; index += blockDim.x) {
            u64 word = ((const u64*)move.from)[index], mark = move.first_mark + index;
            if (move.marks && move.marks[mark / 64] >> mark % 64 & 1) {
                word = word & HOLE_BIT ? holes[move.first_hole + (word & ~HOLE_BIT)] : move.heap + word;
            }
            ((u64*)move.to)[index] = word;
        }
        for (u64 at = 8 * words + threadIdx.x; at < move.bytes; at += blockDim.x) move.to[at] = move.from ? move.from[at] : 0;
    }
}
