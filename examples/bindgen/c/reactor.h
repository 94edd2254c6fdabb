/* The model of a Monte Carlo neutron transport code. It knows nothing of Rust or marshal. */

#ifndef REACTOR_H
#define REACTOR_H

#ifndef REACTOR_FN
#define REACTOR_FN static inline
#endif

typedef unsigned nuclide_id;

typedef struct {
    double energy; /* in eV; a negative one ends the grid */
    double total;  /* in barns */
} GridPoint;

typedef struct {
    const char *name;
    GridPoint *grid;
    unsigned is_fissile : 1;
    unsigned mass_number : 9;
} Nuclide;

typedef enum { SPHERE, SLAB } Shape;

typedef struct {
    Shape shape;
    union {
        double radius;
        double faces[2];
    };
    int material;
} Cell;

typedef struct {
    const char *title;

    int n_nuclides;
    Nuclide *nuclides;

    int n_materials;
    int *n_components;       /* [material] */
    nuclide_id **components; /* [material][component] */
    double **densities;      /* [material][component], in atoms per barn and centimetre */
    double *swelling;        /* [material], or NULL if nothing has swollen */

    int n_cells;
    Cell *cells;

    int n_groups;
    double *energies; /* [group] */
    double *macro_xs; /* [material * n_groups + group]; the solver's workspace */
    double **depths;  /* [cell][group]; the result, in mean free paths */

    void (*on_group)(int group, void *user); /* called as reactor_solve goes, unless NULL */
    void *user;
} Reactor;

Reactor *reactor_create(int n_groups, int is_swollen);
void reactor_solve(Reactor *reactor);
void reactor_destroy(Reactor *reactor);

REACTOR_FN double micro_xs(const Nuclide *nuclide, double energy) {
    const GridPoint *low = nuclide->grid;
    while (low[2].energy >= 0 && low[1].energy < energy) low++;
    double total = low->total + (low[1].total - low->total) * (energy - low->energy) / (low[1].energy - low->energy);
    return nuclide->is_fissile ? total + nuclide->mass_number / (1 + energy) : total;
}

REACTOR_FN void solve_group(Reactor *r, int group) {
    for (int m = 0; m < r->n_materials; m++) {
        double sum = 0;
        for (int c = 0; c < r->n_components[m]; c++)
            sum += r->densities[m][c] * micro_xs(&r->nuclides[r->components[m][c]], r->energies[group]);
        r->macro_xs[m * r->n_groups + group] = r->swelling ? sum / r->swelling[m] : sum;
    }
    for (int i = 0; i < r->n_cells; i++) {
        const Cell *cell = &r->cells[i];
        double chord = cell->shape == SPHERE ? 4 * cell->radius / 3 : 2 * (cell->faces[1] - cell->faces[0]);
        r->depths[i][group] = chord * r->macro_xs[cell->material * r->n_groups + group];
    }
}

#endif
