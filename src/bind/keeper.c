#include "linux/keeper.h"

#include "bind/host.h"

#include <errno.h>
#include <lauxlib.h>

static int find_keeper(lua_State *L) {
    lua_pushinteger(L, keeper_find(luaL_checkstring(L, 1)));
    return 1;
}

static int signal_keeper(lua_State *L) {
    int process = keeper_signal(luaL_checkstring(L, 1), (int)luaL_checkinteger(L, 2));
    if (process < 0)
        return bind_failure(L, errno);
    lua_pushinteger(L, process);
    return 1;
}

void bind_keeper(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"find_keeper", find_keeper}, {"signal_keeper", signal_keeper}, {0}};
    luaL_setfuncs(L, functions, 0);
}
