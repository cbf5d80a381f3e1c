// Memory for Lua. A start of pcsh makes thousands of small objects and frees few, so they come from
// slabs whose pages are all mapped in one call. Small blocks are reused, and never given back.
#pragma once

#include <stddef.h>

// A lua_Alloc.
void *heap_allocate(void *unused, void *block, size_t old_size, size_t size);
