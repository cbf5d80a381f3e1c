// What the relay and the publisher need of C. lua/pcsh/net/host.d.lua describes it.
#pragma once

#include <lua.h>

// Returns a new table of the functions. A run that makes no connection never pays for it.
int bind_net(lua_State *L);

// Adds its functions to the table on top of the stack.
void bind_net_links(lua_State *L);
