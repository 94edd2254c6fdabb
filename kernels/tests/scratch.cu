// Finds every array of numbers in a Part, in an order that depends only on its shape.

using Numbers = marshal::Slice<unsigned>;

template <class Visit>
__device__ void each_array(Part* root, Visit visit) {
    Part* stack[256] = {root};
    for (int depth = 1; depth > 0;) {
        Part& part = *stack[--depth];
        switch (part.tag) {
            case Part::Tag::Work: visit(part.Work._0, true); break;
            case Part::Tag::Plain: visit(part.Plain._0, false); break;
            case Part::Tag::Many: for (Part& inner : part.Many._0) stack[depth++] = &inner; break;
            case Part::Tag::Adapted: for (Part& inner : part.Adapted._0) stack[depth++] = &inner; break;
            case Part::Tag::Table: for (Part& inner : part.Table._0._1) stack[depth++] = &inner; break;
            case Part::Tag::Keyed: for (auto& entry : part.Keyed._0) stack[depth++] = &entry.value; break;
            case Part::Tag::Two: stack[depth++] = part.Two._0; stack[depth++] = part.Two._1; break;
        }
    }
}

// Gives the scratch arrays numbers of their own, and swaps about half of them, perhaps with plain arrays too.
__global__ void stir(Part* root, unsigned seed, bool with_plain) {
    Numbers* last = nullptr;
    each_array(root, [&](Numbers& numbers, bool is_scratch) {
        if (!is_scratch && !with_plain) return;
        for (unsigned& number : numbers) number = seed = seed * 1664525 + 1013904223;
        if (last && (seed >> 20 & 1)) {
            Numbers other = *last;
            *last = numbers;
            numbers = other;
        }
        last = &numbers;
    });
}

__global__ void list_scratch(Part* root, Listing* listing) {
    listing->numbers.clear();
    each_array(root, [&](Numbers& numbers, bool is_scratch) {
        if (is_scratch) for (unsigned number : numbers) listing->numbers.push(number);
    });
}
