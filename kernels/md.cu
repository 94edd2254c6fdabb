// Atoms on springs to the middle of a box. One thread per atom.

__global__ void advance(Simulation* md) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= md->atoms.size()) return;

    Atom& atom = md->atoms[i];
    for (int axis = 0; axis < 3; axis++) {
        atom.force[axis] = md->stiffness * (md->box_size / 2 - atom.position[axis]);
        atom.velocity[axis] += atom.force[axis] / md->mass * md->time_step;
        atom.position[axis] += atom.velocity[axis] * md->time_step;
    }
}

__global__ void assign_cells(Simulation* md) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= md->atoms.size()) return;

    int cell = 0;
    for (double position : md->atoms[i].position) {
        int along = int(position / md->box_size * md->cells_per_side);
        cell = cell * md->cells_per_side + min(max(along, 0), md->cells_per_side - 1);
    }
    md->cellId[i] = cell;
}
