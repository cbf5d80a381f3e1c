#include "bind/host.h"

#include "bind/looks.h"

#if defined __APPLE__
#define PLATFORM "macos"
#elif defined PCSH_PORTABLE
#define PLATFORM "portable"
#else
#define PLATFORM "linux"
#endif

int luaopen_pcsh_host(lua_State *L) {
    lua_newtable(L);
    lua_pushliteral(L, PLATFORM);
    lua_setfield(L, -2, "platform");
    bind_job(L);
    bind_system(L);
    bind_paths(L);
    bind_looks(L);
    bind_match(L);
#ifndef PCSH_PORTABLE
    bind_keeper(L);
    bind_linux_files(L);
    bind_helper(L);
    lua_pushcfunction(L, bind_vm);
    lua_setfield(L, -2, "vm");
#endif
    return 1;
}
