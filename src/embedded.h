// The Lua modules in the binary, as bytecode. scripts/embed.lua writes them at build time.
#pragma once

#include <stddef.h>

struct embedded_module {
    const char *name;
    const unsigned char *code;
    size_t size;
};

// Sorted by name.
extern const struct embedded_module embedded_modules[];
extern const size_t embedded_module_count;
