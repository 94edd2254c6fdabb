// Moves each body, and measures how far its mesh then reaches from the origin.
__global__ void step(Scene* scene) {
    const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= scene->bodies.size()) return;
    Body& body = scene->bodies[i];
    body.x += body.speed;
    body.reach = 0;
    for (int vertex : body.mesh->vertices) body.reach = max(body.reach, abs(body.x + vertex));
}
