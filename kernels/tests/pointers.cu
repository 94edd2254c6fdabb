#include "pointers.h"

__device__ int length(const char* text) {
    int n = 0;
    while (text[n]) n++;
    return n;
}

// Reads through every pointer of a Problem, and writes through most.
__global__ void score(Problem* p) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= p->samples) return;
    for (Feature* f = p->features[i]; f->index != -1; f++) p->work[i] += f->value, f->value = -f->value;
    for (int k = 0; k < p->degrees[i]; k++) p->work[i] += p->neighbours[i][k]++;
    if (p->weights) p->work[i] *= p->weights[i];
    for (int c = 0; c < p->classes; c++) p->scores[i][c] = p->work[i] + length(p->labels[c]) + length(p->name);
    p->axes[1][i] = p->axes[0][i] + 1;
    if (i == 0) p->labels[0][0] = 'R';
}
