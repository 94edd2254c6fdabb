// One thread per residue, through all three levels: structure, residues, atoms.
__global__ void find_centres(Structure* structure) {
    unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= structure->residues.size()) return;

    AminoAcid& residue = structure->residues[index];
    for (int axis = 0; axis < 3; axis++) {
        double sum = 0;
        for (const Atom& atom : residue.atoms) sum += atom.coord[axis];
        residue.centre[axis] = sum / residue.atoms.size();
    }
}
