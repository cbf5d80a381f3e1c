// Both ends of the links in net/link.h, as plain descriptors.
#pragma once

#include <lua.h>

// Adds its functions to the table on top of the stack.
void bind_net_links(lua_State *L);
