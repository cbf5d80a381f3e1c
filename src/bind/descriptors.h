// Descriptors as Lua's integers.
#pragma once

#include "bind/failure.h"

#include <errno.h>
#include <lauxlib.h>

static inline int descriptor_at(lua_State *L, int index) {
    return (int)luaL_checkinteger(L, index);
}

static inline int push_descriptor(lua_State *L, int fd) {
    if (fd < 0)
        return bind_failure(L, errno);
    lua_pushinteger(L, fd);
    return 1;
}
