// Lists the points within the radius of each point. Only the kernel knows how long each list is.
__global__ void find_neighbours(Search* search) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= search->points.size()) return;
    auto is_near = [&](unsigned j) {
        const int dx = search->points[i][0] - search->points[j][0], dy = search->points[i][1] - search->points[j][1];
        return j != i && dx * dx + dy * dy <= search->radius * search->radius;
    };
    // Counting first makes one request of each thread, so an arena that is too small learns exactly what was wanted.
    unsigned count = 0;
    for (unsigned j = 0; j < search->points.size(); j++) count += is_near(j);
    if (!search->arena.resize(search->neighbours[i], count)) return;
    for (unsigned j = 0, found = 0; found < count; j++)
        if (is_near(j)) search->neighbours[i][found++] = j;
}
