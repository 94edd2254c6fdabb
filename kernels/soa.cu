// A struct of arrays, by value. `sum` is an output.
__global__ void add(Arrays arrays) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < arrays.size) arrays.sum[i] = arrays.a[i] + arrays.b[i];
}

// Columns whose number and types are known only at run time.
__global__ void total_rows(Table table) {
    unsigned row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= table.totals.size()) return;

    for (const Column& column : table.columns) {
        switch (column.tag) {
            case Column::Tag::Bytes: table.totals[row] += column.Bytes._0[row]; break;
            case Column::Tag::Integers: table.totals[row] += column.Integers._0[row]; break;
            case Column::Tag::Reals: table.totals[row] += column.Reals._0[row]; break;
        }
    }
}

// Structs in a struct, each with an array: one instance in, another out.
__global__ void accumulate(const Batch* input, Batch* output) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= input->series.size()) return;

    int total = 0;
    for (unsigned k = 0; k < input->series[i].values.size(); k++) {
        output->series[i].values[k] = total += input->series[i].values[k];
    }
}
