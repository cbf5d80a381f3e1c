#include "image/libarchive.h"

#include <dlfcn.h>

struct libarchive lib;

#define SLOT(name) {"archive_" #name, (void **)&lib.archive_##name},

const char *libarchive_load(void) {
    const struct {
        const char *name;
        void **function;
    } slots[] = {LIBARCHIVE_FUNCTIONS(SLOT)};
    void *library = dlopen("libarchive.so.13", RTLD_NOW);
    if (!library)
        return dlerror();
    for (size_t i = 0; i < sizeof slots / sizeof *slots; i++)
        if (!(*slots[i].function = dlsym(library, slots[i].name)))
            return dlerror();
    return NULL;
}
