// Walks a value of tests/support/any.rs as its `checksum` does, on one thread.

__global__ void checksum(Any* root, marshal::Slice<Any*>* room, unsigned long long* result) {
    unsigned long long sum = 0, top = 0;
    const auto add = [&](unsigned long long number) { sum = (sum ^ number) * 0x100000001b3ull + 1; };
    const auto push = [&](Any* any) { (*room)[top++] = any; };
    for (push(root); top > 0;) {
        Any& any = *(*room)[--top];
        const unsigned long long before = top;
        switch (any.tag) {
            case Any::Tag::Nothing:
                break;
            case Any::Tag::Scalars:
                add(any.Scalars._0), add(any.Scalars._1), add(any.Scalars._2), add(any.Scalars._3);
                add(any.Scalars._4.has_value ? any.Scalars._4.value[2] : 7);
                break;
            case Any::Tag::Bytes:
                for (unsigned char byte : any.Bytes._0) add(byte);
                break;
            case Any::Tag::Text:
                for (unsigned long long i = 0; i <= any.Text._0.len; i++) add((unsigned char)any.Text._0.data[i]);
                break;
            case Any::Tag::Units:
                add(any.Units._0.size());
                break;
            case Any::Tag::Aligned:
                add(any.Aligned._0->_0 + (unsigned long long)any.Aligned._0 % 32);
                break;
            case Any::Tag::Padded:
                for (auto& item : any.Padded._0) add(item._0), add(item._1), add(item._2);
                break;
            case Any::Tag::Columns:
                for (unsigned long long i = 0; i < any.Columns._0.size(); i++)
                    add(any.Columns._0._0[i]), add(any.Columns._0._1[0][i]), add(any.Columns._0._1[1][i]);
                break;
            case Any::Tag::Counted:
                for (unsigned i = 0; i < any.Counted._0; i++) add(any.Counted._1[i]);
                break;
            case Any::Tag::Names:
                for (auto& entry : any.Names._0) {
                    for (char letter : entry.key) add(letter);
                    add(*any.Names._0.find(entry.key));
                }
                break;
            case Any::Tag::Work:
                for (unsigned zero : any.Work._0) add(zero);
                break;
            case Any::Tag::Chars:
                for (char32_t character : any.Chars._0) add(character);
                break;
            case Any::Tag::Many:
                for (Any& item : any.Many._0) push(&item);
                break;
            case Any::Tag::Two:
                push(any.Two._0);
                if (any.Two._1) push(any.Two._1);
                break;
            case Any::Tag::Table:
                for (unsigned short number : any.Table._0._0) add(number);
                for (Any& item : any.Table._0._1) push(&item);
                break;
            case Any::Tag::Stack:
                add(any.Stack._0.capacity);
                for (Any& item : any.Stack._0) push(&item);
                break;
            case Any::Tag::Keyed:
                for (auto& entry : any.Keyed._0) add(entry.key), push(any.Keyed._0.find(entry.key));
                break;
            case Any::Tag::Shared:
                add(any.Shared._0 == any.Shared._1);
                push(any.Shared._1);
                break;
            case Any::Tag::SharedMany:
                for (Any& item : any.SharedMany._1) push(&item);
                break;
        }
        add(top - before);
    }
    *result = sum;
}
