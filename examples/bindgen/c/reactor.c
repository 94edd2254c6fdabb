/* Builds a small model from made-up data, and solves it on the CPU. */

#include "reactor.h"

#include <stdlib.h>

#define MAX_ENERGY 1000.0

static void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) abort();
    return memory;
}

#define NEW(pointer, count) ((pointer) = zeroed((count), sizeof *(pointer)))

static void add_nuclides(Reactor *r) {
    static const struct {
        const char *name;
        unsigned mass_number;
    } known[] = {{"H-1", 1}, {"O-16", 16}, {"Zr-90", 90}, {"U-235", 235}, {"U-238", 238}};

    r->n_nuclides = sizeof known / sizeof *known;
    NEW(r->nuclides, r->n_nuclides);
    for (int n = 0; n < r->n_nuclides; n++) {
        Nuclide *nuclide = &r->nuclides[n];
        int points = 2 + known[n].mass_number;
        nuclide->name = known[n].name;
        nuclide->mass_number = known[n].mass_number;
        nuclide->is_fissile = known[n].mass_number == 235;
        NEW(nuclide->grid, points + 1);
        for (int p = 0; p < points; p++) nuclide->grid[p] = (GridPoint){MAX_ENERGY * p / (points - 1), 4 + (7 * p + n) % 11};
        nuclide->grid[points].energy = -1;
    }
}

static void add_materials(Reactor *r, int is_swollen) {
    static const struct {
        int count;
        nuclide_id nuclides[3];
        double densities[3];
    } known[] = {{3, {1, 3, 4}, {0.046, 0.001, 0.022}}, {0, {0}, {0}}, {1, {2}, {0.043}}, {2, {0, 1}, {0.067, 0.033}}};

    r->n_materials = sizeof known / sizeof *known;
    NEW(r->n_components, r->n_materials);
    NEW(r->components, r->n_materials);
    NEW(r->densities, r->n_materials);
    if (is_swollen) NEW(r->swelling, r->n_materials);
    for (int m = 0; m < r->n_materials; m++) {
        r->n_components[m] = known[m].count;
        NEW(r->components[m], known[m].count);
        NEW(r->densities[m], known[m].count);
        for (int c = 0; c < known[m].count; c++) {
            r->components[m][c] = known[m].nuclides[c];
            r->densities[m][c] = known[m].densities[c];
        }
        if (is_swollen) r->swelling[m] = m == 0 ? 1.05 : 1;
    }
}

/* A pellet of fuel, then a gap, cladding and water. */
static void add_cells(Reactor *r) {
    r->n_cells = r->n_materials;
    NEW(r->cells, r->n_cells);
    r->cells[0].shape = SPHERE;
    r->cells[0].radius = 0.4;
    for (int i = 1; i < r->n_cells; i++) {
        r->cells[i].shape = SLAB;
        r->cells[i].faces[0] = 0.4 * i;
        r->cells[i].faces[1] = 0.4 * (i + 1);
        r->cells[i].material = i;
    }
}

Reactor *reactor_create(int n_groups, int is_swollen) {
    Reactor *r;
    NEW(r, 1);
    r->title = "pin cell";
    add_nuclides(r);
    add_materials(r, is_swollen);
    add_cells(r);
    r->n_groups = n_groups;
    NEW(r->energies, n_groups);
    for (int g = 0; g < n_groups; g++) r->energies[g] = MAX_ENERGY * g / n_groups;
    NEW(r->depths, r->n_cells);
    for (int i = 0; i < r->n_cells; i++) NEW(r->depths[i], n_groups);
    return r;
}

void reactor_solve(Reactor *r) {
    NEW(r->macro_xs, (size_t)r->n_materials * r->n_groups);
    for (int g = 0; g < r->n_groups; g++) {
        solve_group(r, g);
        if (r->on_group) r->on_group(g, r->user);
    }
    free(r->macro_xs);
    r->macro_xs = NULL;
}

void reactor_destroy(Reactor *r) {
    for (int n = 0; n < r->n_nuclides; n++) free(r->nuclides[n].grid);
    for (int m = 0; m < r->n_materials; m++) free(r->components[m]), free(r->densities[m]);
    for (int i = 0; i < r->n_cells; i++) free(r->depths[i]);
    void *arrays[] = {r->nuclides, r->n_components, r->components, r->densities, r->swelling, r->cells, r->energies, r->depths, r};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
}
