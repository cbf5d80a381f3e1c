// Lua's math library needs libm, which a run never calls, and which costs every start 0.2 ms to
// load. These stand in for its functions, and load it at the first call.

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <stdlib.h>

static void *from_libm(const char *name) {
    void *library = dlopen(LIBM_SO, RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function)
        abort();
    return function;
}

// NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
#define LAZY(name, parameters, arguments)                                                          \
    __attribute__((visibility("hidden"))) double name parameters {                                 \
        static double(*real) parameters;                                                           \
        if (!real)                                                                                 \
            real = from_libm(#name);                                                               \
        return real arguments;                                                                     \
    }
#define LAZY_1(name) LAZY(name, (double x), (x))
#define LAZY_2(name) LAZY(name, (double x, double y), (x, y))

LAZY_1(acos)
LAZY_1(asin)
LAZY_1(cos)
LAZY_1(cosh)
LAZY_1(exp)
LAZY_1(log)
LAZY_1(log10)
LAZY_1(log2)
LAZY_1(sin)
LAZY_1(sinh)
LAZY_1(sqrt)
LAZY_1(tan)
LAZY_1(tanh)
LAZY_2(atan2)
LAZY_2(fmod)
LAZY_2(pow)
LAZY(frexp, (double x, int *exponent), (x, exponent))
LAZY(ldexp, (double x, int exponent), (x, exponent))
// NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name)
