#include <math.h>

__device__ float leaf_of(const Node* node, const marshal::Tensor<float, 2>& samples, marshal::Size row) {
    while (node->tag == Node::Tag::Split) {
        const float value = samples(row, node->Split.feature);
        const bool is_below = isnan(value) ? node->Split.missing_is_below : value < node->Split.threshold;
        node = is_below ? node->Split.below : node->Split.above;
    }
    return node->Leaf._0;
}

__global__ void predict(const Model* model, marshal::Tensor<float, 2> samples, float* predictions) {
    const marshal::Size row = marshal::Size(blockIdx.x) * blockDim.x + threadIdx.x, count = model->outputs.size();
    if (row >= samples.shape[0]) return;
    const marshal::Slice<float> sums{predictions + row * count, count};
    float largest = -INFINITY, total = 0;
    for (marshal::Size output = 0; output < count; output++) {
        float sum = model->outputs[output].base;
        for (const Node& tree : model->outputs[output].trees) sum += leaf_of(&tree, samples, row);
        largest = fmaxf(largest, sums[output] = sum);
    }
    for (float& sum : sums) {
        if (model->link == Link::Logistic) sum = 1 / (1 + expf(-sum));
        if (model->link == Link::Exponential) sum = expf(sum);
        if (model->link == Link::Softmax) total += sum = expf(sum - largest);
    }
    if (model->link == Link::Softmax)
        for (float& sum : sums) sum /= total;
}
