// The module `pcsh.watchdog`, which stops users' Lua code that never returns to the event loop.
// lua/pcsh/watchdog.d.lua describes it to Lua's readers.
#pragma once

#include <lua.h>
#include <stdbool.h>

// Whether a signal or a time limit has yet to stop that code.
bool watchdog_is_stopping(void);

int luaopen_pcsh_watchdog(lua_State *L);
