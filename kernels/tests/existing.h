/* C declarations as their authors wrote them: no include guard, and nothing of marshal's. */

typedef struct {
    int serial;
    char atom_name[5];
    float coord[4];
    float occupancy;
    float temp_factor;
    float charge;
} Atom;

typedef struct {
    char res_name[4];
    char chainID[2];
    char res_seq_plus_iCode[6];
    char olc[2];
    int nc;
    int size;
    ::Atom* Atom;
} Amino_Acid;

typedef struct {
    char ident[256];
    int length;
    Amino_Acid* Residue;
} Structure;

struct overflow {
    unsigned* OF;
    int part_no;
};

struct soa {
    float* x;
    float* y;
    float* out;
    int size;
};
