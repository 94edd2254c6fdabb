// Kernels slow enough that anything which should wait for them, but does not, gets there first.

__device__ void dawdle(int milliseconds) {
    for (int i = 0; i < milliseconds; i++) __nanosleep(1000000);
}

extern "C" __global__ void slowly_set(marshal::Slice<unsigned>* values, unsigned value, int milliseconds) {
    dawdle(milliseconds);
    (*values)[values->len - 1] = value;
}

extern "C" __global__ void slowly_get(const marshal::Slice<unsigned>* values, unsigned* value, int milliseconds) {
    dawdle(milliseconds);
    *value = (*values)[values->len - 1];
}

extern "C" __global__ void count_atoms(const Structure* s, Atom* atoms) {
    atoms[1].serial = s->residues[4].atoms.size();
}
