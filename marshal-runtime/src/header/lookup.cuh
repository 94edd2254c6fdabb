// Maps and sets: slices in the order of their keys.

#ifndef MARSHAL_LOOKUP_CUH
#define MARSHAL_LOOKUP_CUH

namespace marshal {

// Negative, zero or positive, as Rust's Ord has it. Overload it beside a key type of your own.
template <class Key>
MARSHAL_FN int order(const Key& a, const Key& b) { return a < b ? -1 : b < a; }

MARSHAL_FN inline int order(const U128& a, const U128& b) {
    return a.high != b.high ? order(a.high, b.high) : order(a.low, b.low);
}

MARSHAL_FN inline int order(const I128& a, const I128& b) {
    return a.high != b.high ? order(a.high, b.high) : order(a.low, b.low);
}

MARSHAL_FN inline int order(const Str& a, const Str& b) {
    for (Size i = 0; i < a.len && i < b.len; i++)
        if (a.data[i] != b.data[i]) return order<unsigned char>(a.data[i], b.data[i]);
    return order(a.len, b.len);
}

// The text before the first NUL.
MARSHAL_FN inline Str str(const char* text) {
    Size len = 0;
    while (text[len]) len++;
    return {const_cast<char*>(text), len};
}

template <class K, class V> struct Entry { K key; V value; };
template <class K> struct Entry<K, void> { K key; };

template <class K, class V>
MARSHAL_FN const K& key_of(const Entry<K, V>& entry) { return entry.key; }
template <class K>
MARSHAL_FN const K& key_of(const K& key) { return key; }

template <class T, class K>
MARSHAL_FN T* search(T* sorted, Size len, const K& key) {
    while (len > 0) {
        T* middle = sorted + len / 2;
        const int side = order(key, key_of(*middle));
        if (side == 0) return middle;
        if (side > 0) sorted = middle + 1;
        len = side > 0 ? len - len / 2 - 1 : len / 2;
    }
    return nullptr;
}

// Whether an integer key can have the value of `number`, so that converting it changes nothing.
template <class K, class Number>
MARSHAL_FN bool is_a_key(Number number) {
    const bool is_negative = double(number) < 0;
    if constexpr (Number(1) / 2 != 0) {
        // Converting a float that no 64-bit integer holds is undefined.
        if (!(number >= -0x1p63 && number < 0x1p64)) return false;
        if (is_negative) return Number((long long)number) == number && is_a_key<K>((long long)number);
        return Number(Size(number)) == number && is_a_key<K>(Size(number));
    } else {
        return Number(K(number)) == number && (double(K(number)) < 0) == is_negative;
    }
}

// As `search`, for a number of another type than the integer keys.
template <class K, class T, class Number>
MARSHAL_FN T* search_number(T* sorted, Size len, const Number& number) {
    return is_a_key<K>(+number) ? search(sorted, len, K(+number)) : nullptr;
}

// Whether `char` has a sign depends on the machine, so it finds a one-byte key by its bits.
template <class K, class T>
MARSHAL_FN T* search_number(T* sorted, Size len, const char& byte) {
    return sizeof(K) == 1 ? search(sorted, len, K(byte)) : search_number<K>(sorted, len, +byte);
}

// Has a `type` if `K` is an integer, and `Promoted` a built-in number.
template <class K, class Promoted, bool = __is_class(K) || __is_enum(K) || __is_class(Promoted), class = void>
struct IfNumbers {};
template <class K, class Promoted>
struct IfNumbers<K, Promoted, false, decltype(void(K() % 2), void(Promoted() / 2))> { using type = void; };
#define MARSHAL_FOR_NUMBERS \
    template <class Number, class = typename IfNumbers<K, decltype(+*static_cast<const Number*>(nullptr))>::type>

// BTreeMap and HashMap. A kernel that changes keys must keep them in order for `find` to work.
template <class K, class V>
struct Map : Slice<Entry<K, V>> {
    // The key's value, or null.
    MARSHAL_FN V* find(const K& key) const {
        Entry<K, V>* entry = search(this->data, this->len, key);
        return entry ? &entry->value : nullptr;
    }
    MARSHAL_FN bool contains(const K& key) const { return search(this->data, this->len, key); }

    MARSHAL_FOR_NUMBERS MARSHAL_FN V* find(const Number& key) const {
        Entry<K, V>* entry = search_number<K>(this->data, this->len, key);
        return entry ? &entry->value : nullptr;
    }
    MARSHAL_FOR_NUMBERS MARSHAL_FN bool contains(const Number& key) const {
        return search_number<K>(this->data, this->len, key);
    }

    template <class Char> MARSHAL_FN V* find(Char* key) const { return find(str(key)); }
    template <class Char> MARSHAL_FN bool contains(Char* key) const { return contains(str(key)); }
};

// BTreeSet and HashSet.
template <class K>
struct Set : Slice<K> {
    MARSHAL_FN bool contains(const K& key) const { return search(this->data, this->len, key); }

    MARSHAL_FOR_NUMBERS MARSHAL_FN bool contains(const Number& key) const {
        return search_number<K>(this->data, this->len, key);
    }

    template <class Char> MARSHAL_FN bool contains(Char* key) const { return contains(str(key)); }
};

}  // namespace marshal

#endif
