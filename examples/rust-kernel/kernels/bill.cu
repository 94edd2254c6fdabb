// The same kernel in C++, to check and time the one in Rust against.

__global__ void bill(Shop* shop) {
    const marshal::Size index = marshal::Size(blockIdx.x) * blockDim.x + threadIdx.x;
    if (index >= shop->orders.size()) return;
    Order& order = shop->orders[index];
    unsigned long long sum = 0;
    for (const Line& line : order.lines) {
        const Price* price = shop->prices.find(line.product);
        if (!price) return void(shop->refused.push(index));
        const unsigned each = price->tag == Price::Tag::Each ? price->Each._0
                              : line.count >= price->Bulk.from ? price->Bulk.then
                                                               : price->Bulk.each;
        sum += (unsigned long long)each * line.count;
    }
    order.total = sum - sum * (order.percent_off.has_value ? order.percent_off.value : 0) / 100;
}
