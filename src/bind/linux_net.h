// What the relay and the publisher need of C. lua/pcsh/net/host.lua describes it.
#pragma once

#include <lua.h>

// Returns a new table of the functions. A run that makes no connection never pays for it.
int bind_net(lua_State *L);
