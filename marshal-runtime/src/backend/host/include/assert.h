// A failed assertion ends the launch, not the process.

#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...)                                                                                          \
    ((__VA_ARGS__) ? (void)0                                                                                 \
                   : (__builtin_printf("%s:%d: assertion `%s` failed\n", __FILE__, __LINE__, #__VA_ARGS__), \
                      __trap()))
#endif
