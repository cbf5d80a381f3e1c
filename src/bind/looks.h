// A look at the disk can fail without saying what is there, as on a network mount that is down. Lua
// finds those in `host.failed_looks`, so that it need not take them for a path that is missing.
#pragma once

#include <lua.h>

// Adds the list, and a function that adds to it, to the table on top of the stack.
void bind_looks(lua_State *L);

// Notes errno for that path, unless it is an answer such as ENOENT. Keeps errno.
void looks_note_failure(lua_State *L, const char *path);
