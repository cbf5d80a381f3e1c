// The module `pcsh.watchdog`, which stops users' Lua code that never returns to the event loop.
// lua/pcsh/watchdog.d.lua describes it to Lua's readers.
#pragma once

#include <lua.h>

int luaopen_pcsh_watchdog(lua_State *L);
