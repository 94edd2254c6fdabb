#include "existing.h"

extern "C" __global__ void charge(Structure* s) {
    int r = blockIdx.x * blockDim.x + threadIdx.x;
    if (r >= s->length) return;
    Amino_Acid* residue = &s->Residue[r];
    residue->nc = s->ident[255] + residue->olc[0];
    for (int a = 0; a < residue->size; a++) {
        residue->Atom[a].charge = residue->Atom[a].coord[3] + residue->Atom[a].serial;
    }
}

__global__ void count(overflow* parts, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n * 25000) parts[i / 25000].OF[i % 25000] += parts[i / 25000].part_no;
}

__global__ void multiply(soa s) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < s.size) s.out[i] = s.x[i] * s.y[i];
}
