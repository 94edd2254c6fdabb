// An existing C header, which knows nothing of marshal.
struct overflow {
    unsigned* OF;
    int part_no;
};
