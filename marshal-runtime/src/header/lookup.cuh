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

template <class K_, class V_> struct Entry { K_ key; V_ value; };
template <class K_> struct Entry<K_, void> { K_ key; };

template <class K_, class V_>
MARSHAL_FN const K_& key_of(const Entry<K_, V_>& entry) { return entry.key; }
template <class K_>
MARSHAL_FN const K_& key_of(const K_& key) { return key; }

template <class T_, class K_>
MARSHAL_FN T_* search(T_* sorted, Size len, const K_& key) {
    while (len > 0) {
        T_* middle = sorted + len / 2;
        const int side = order(key, key_of(*middle));
        if (side == 0) return middle;
        if (side > 0) sorted = middle + 1;
        len = side > 0 ? len - len / 2 - 1 : len / 2;
    }
    return nullptr;
}

// Whether an integer key can have the value of `number`, so that converting it changes nothing.
template <class K_, class Number>
MARSHAL_FN bool is_a_key(Number number) {
    const bool is_negative = double(number) < 0;
    if constexpr (Number(1) / 2 != 0) {
        // Converting a float that no 64-bit integer holds is undefined.
        if (!(number >= -0x1p63 && number < 0x1p64)) return false;
        if (is_negative) return Number((long long)number) == number && is_a_key<K_>((long long)number);
        return Number(Size(number)) == number && is_a_key<K_>(Size(number));
    } else {
        return Number(K_(number)) == number && (double(K_(number)) < 0) == is_negative;
    }
}

// As `search`, for a number of another type than the integer keys.
template <class K_, class T_, class Number>
MARSHAL_FN T_* search_number(T_* sorted, Size len, const Number& number) {
    return is_a_key<K_>(+number) ? search(sorted, len, K_(+number)) : nullptr;
}

// Whether `char` has a sign depends on the machine, so it finds a one-byte key by its bits.
template <class K_, class T_>
MARSHAL_FN T_* search_number(T_* sorted, Size len, const char& byte) {
    return sizeof(K_) == 1 ? search(sorted, len, K_(byte)) : search_number<K_>(sorted, len, +byte);
}

// Has a `type` if `K` is an integer, and `Promoted` a built-in number.
template <class K_, class Promoted, bool = __is_class(K_) || __is_enum(K_) || __is_class(Promoted), class = void>
struct IfNumbers {};
template <class K_, class Promoted>
struct IfNumbers<K_, Promoted, false, decltype(void(K_() % 2), void(Promoted() / 2))> { using type = void; };
#define MARSHAL_FOR_NUMBERS \
    template <class Number, class = typename IfNumbers<K_, decltype(+*static_cast<const Number*>(nullptr))>::type>

// BTreeMap and HashMap. A kernel that changes keys must keep them in order for `find` to work.
template <class K_, class V_>
struct Map : Slice<Entry<K_, V_>> {
    // The key's value, or null.
    MARSHAL_FN V_* find(const K_& key) const {
        Entry<K_, V_>* entry = search(this->data, this->len, key);
        return entry ? &entry->value : nullptr;
    }
    MARSHAL_FN bool contains(const K_& key) const { return search(this->data, this->len, key); }

    MARSHAL_FOR_NUMBERS MARSHAL_FN V_* find(const Number& key) const {
        Entry<K_, V_>* entry = search_number<K_>(this->data, this->len, key);
        return entry ? &entry->value : nullptr;
    }
    MARSHAL_FOR_NUMBERS MARSHAL_FN bool contains(const Number& key) const {
        return search_number<K_>(this->data, this->len, key);
    }

    template <class Char> MARSHAL_FN V_* find(Char* key) const { return find(str(key)); }
    template <class Char> MARSHAL_FN bool contains(Char* key) const { return contains(str(key)); }
};

// BTreeSet and HashSet.
template <class K_>
struct Set : Slice<K_> {
    MARSHAL_FN bool contains(const K_& key) const { return search(this->data, this->len, key); }

    MARSHAL_FOR_NUMBERS MARSHAL_FN bool contains(const Number& key) const {
        return search_number<K_>(this->data, this->len, key);
    }

    template <class Char> MARSHAL_FN bool contains(Char* key) const { return contains(str(key)); }
};

}  // namespace marshal

#endif
