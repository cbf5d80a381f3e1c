// Memory for Lua, made for a short life. A run's whole heap fits one region, which workers don't
// inherit. What doesn't fit comes from malloc.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A lua_Alloc.
void *heap_allocate(void *unused, void *block, size_t old_size, size_t size);

// Around a fork whose child never looks at Lua's values: spares both the copying of those pages.
void heap_hide_from_forks(bool hidden);
