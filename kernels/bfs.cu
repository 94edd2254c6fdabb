// One round of a breadth-first search: a thread for each node of the frontier.
__global__ void expand(Graph* graph) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= graph->frontier.size()) return;
    for (unsigned neighbour : graph->neighbours[graph->frontier[i]])
        // Only the thread that claims a node pushes it, so `next` cannot overflow.
        if (atomicCAS(&graph->distance[neighbour], ~0u, graph->rounds + 1) == ~0u) graph->next.push(neighbour);
}

__global__ void advance(Graph* graph) {
    if (threadIdx.x != 0) return;
    const marshal::Buffer<unsigned> done = graph->frontier;
    graph->frontier = graph->next;
    graph->next = done;
    graph->next.clear();
    graph->rounds++;
}
