// A look at the disk can fail without saying what is there, as on a network mount that is down.
// `host.watch_looks` gives a list that gathers those until it is closed, so that Lua need not take
// them for a path that is missing.
#pragma once

#include <lua.h>
#include <stdbool.h>

// Adds its functions to the table on top of the stack.
void bind_looks(lua_State *L);

// Notes errno for that path, unless it is an answer such as ENOENT, and says whether it did. Keeps
// errno.
bool looks_note_failure(lua_State *L, const char *path);
