#ifndef MARSHAL_ARENA_CUH
#define MARSHAL_ARENA_CUH

namespace marshal {

// Zeroed memory that any number of threads can allocate from at once. Nothing is freed before the next update.
struct Arena {
    // Counts the requests that found no room too, which is how read-back knows how much was wanted.
    // The arena's bytes follow it.
    Size* used;
    Size capacity;

    // Keeps a parameter out of template deduction.
    template <class T_> struct Same { using type = T_; };

    // Null if the arena is full.
    template <class T_> MARSHAL_FN T_* make() const { return reinterpret_cast<T_*>(take<T_>(sizeof(T_))); }

    // Keeps the elements that fit, and adds zeroed ones. False, and no change, if the arena is full.
    // No other thread may be using the slice.
    template <class T_> MARSHAL_FN bool resize(Slice<T_>& slice, Size len) const {
        const Size bytes = bytes_of(slice, len);
        if (len > slice.len && bytes > room_of(slice)) {
            char* data = take<T_>(bytes);
            if (!data) return false;
            move(slice, data);
        } else {
            // Room that `push` has reserved may hold elements that were cut off since.
            for (Size at = slice.len * sizeof(T_); at < len * sizeof(T_); at++) reinterpret_cast<char*>(slice.data)[at] = 0;
        }
        set_len(slice, len);
        return true;
    }

    // As `resize` by one, but it reserves twice the room that it needs.
    template <class T_> MARSHAL_FN bool push(Slice<T_>& slice, const typename Same<T_>::type& value) const {
        if (bytes_of(slice, slice.len + 1) > room_of(slice)) {
            const Size room = bytes_of(slice, slice.len < 2 ? 4 : 2 * slice.len);
            char* data = take<T_>(room, sizeof(Size));
            if (!data) return false;
            reinterpret_cast<Size*>(data)[-1] = room ^ seal(data - start());
            move(slice, data);
        }
        slice.data[slice.len] = value;
        set_len(slice, slice.len + 1);
        return true;
    }

private:
    // More than any arena has. Larger requests count as this.
    static constexpr Size most_bytes = Size(1) << 44;

    MARSHAL_FN char* start() const { return reinterpret_cast<char*>(used + 1); }

    template <class T_> MARSHAL_FN static Size bytes_of(const Slice<T_>&, Size len) {
        return len < most_bytes / sizeof(T_) ? len * sizeof(T_) : most_bytes;
    }
    MARSHAL_FN static Size bytes_of(const Str&, Size len) { return len < most_bytes ? len + 1 : most_bytes; }

    template <class T_> MARSHAL_FN static void set_len(Slice<T_>& slice, Size len) { slice.len = len; }
    MARSHAL_FN static void set_len(Str& text, Size len) {
        if (len != text.len) text.data[len] = 0;
        text.len = len;
    }

    template <class T_> MARSHAL_FN static void move(Slice<T_>& slice, char* data) {
        for (Size index = 0; index < slice.len; index++) reinterpret_cast<T_*>(data)[index] = slice.data[index];
        slice.data = reinterpret_cast<T_*>(data);
    }

    // `push` puts an array's room in the word before it, mixed with this so that other data there does not pass for it.
    // It depends on the offset and not the address, so that it holds in a clone.
    MARSHAL_FN static Size seal(Size offset) { return (offset * 0x9e3779b97f4a7c15ull) | Size(1) << 63; }

    // The bytes that `push` has reserved at the slice's address, if any.
    template <class T_> MARSHAL_FN Size room_of(const Slice<T_>& slice) const {
        const Size offset = reinterpret_cast<Size>(slice.data) - reinterpret_cast<Size>(start());
        if (offset == 0 || offset >= capacity || offset % sizeof(Size) != 0) return 0;
        const Size room = reinterpret_cast<const Size*>(start() + offset)[-1] ^ seal(offset);
        return room <= capacity - offset ? room : 0;
    }

    // `bytes` that are aligned for a T_, after `lead` more.
    template <class T_> MARSHAL_FN char* take(Size bytes, Size lead = 0) const {
        static_assert(!__is_empty(T_), "an arena has no use for zero-sized elements");
        const Size align = alignof(T_) > sizeof(Size) ? alignof(T_) : sizeof(Size);
        const Size total = lead + (align - sizeof(Size)) + (bytes + sizeof(Size) - 1) / sizeof(Size) * sizeof(Size);
        if (!used) return nullptr;
        // Adding such requests up could take the counter round to zero.
        const bool is_absurd = total > capacity && total > (Size(1) << 36);
#ifdef __CUDA_ARCH__
        const Size offset = is_absurd ? atomicMax(used, total) : atomicAdd(used, total);
#else
        const Size offset = *used;
        *used = !is_absurd ? offset + total : total > offset ? total : offset;
#endif
        if (offset > capacity || total > capacity - offset) return nullptr;
        char* first = start() + offset + lead;
        return first + (0 - reinterpret_cast<Size>(first)) % align;
    }
};

}  // namespace marshal

#endif
