// The module `pcsh.host`. lua/pcsh/host.d.lua describes it to Lua's readers.
#pragma once

#include <lua.h>

int luaopen_pcsh_host(lua_State *L);

// Each adds its subject's functions to the table on top of the stack.
void bind_job(lua_State *L);
void bind_system(lua_State *L);
void bind_paths(lua_State *L);
void bind_match(lua_State *L);

// These exist on Linux alone.
void bind_keeper(lua_State *L);
void bind_linux_files(lua_State *L);
void bind_helper(lua_State *L);

// Returns a table of the vm back end's functions.
int bind_vm(lua_State *L);
