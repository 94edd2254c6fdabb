/* The pointers that C code has besides a counted array. */
#pragma once

typedef struct {
    int index; /* -1 ends a sample */
    double value;
} Feature;

typedef struct {
    const char* name;
    int samples;
    int classes;
    Feature** features; /* a row for each sample */
    double** scores;    /* samples by classes */
    int* degrees;
    int** neighbours;   /* row i has degrees[i] */
    double* weights;    /* one for each sample, or null */
    double* work;       /* one for each sample, for kernels */
    char** labels;      /* one for each class */
    float* axes[2];     /* one for each sample, twice */
} Problem;
