// How a binding fails.
#pragma once

#include <lua.h>

// Returns nil, a message and a name such as "ENOENT", as luv does.
int bind_failure(lua_State *L, int error);
