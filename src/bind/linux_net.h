// What the relay and the publisher need of C. lua/pcsh/net/host.lua describes it.
#pragma once

#include "bind/failure.h"

#include <errno.h>
#include <lauxlib.h>

// Returns a new table of the functions. A run that makes no connection never pays for it.
int bind_net(lua_State *L);

// Adds its functions to the table on top of the stack.
void bind_net_links(lua_State *L);

static inline int descriptor_at(lua_State *L, int index) {
    return (int)luaL_checkinteger(L, index);
}

static inline int push_descriptor(lua_State *L, int fd) {
    if (fd < 0)
        return bind_failure(L, errno);
    lua_pushinteger(L, fd);
    return 1;
}
