#include "reactor.h"

__global__ void solve(Reactor* reactor) {
    const int group = blockIdx.x * blockDim.x + threadIdx.x;
    if (group < reactor->n_groups) solve_group(reactor, group);
}
