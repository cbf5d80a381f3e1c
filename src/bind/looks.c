#include "bind/looks.h"

#include <errno.h>
#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

#define WATCH "pcsh.FailedLooks"
#define OPEN_WATCHES "pcsh.open_watches"

static void set_open(lua_State *L, int watch, bool is_open) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, OPEN_WATCHES);
    lua_pushvalue(L, watch);
    is_open ? lua_pushboolean(L, true) : lua_pushnil(L);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

static int end_watch(lua_State *L) {
    set_open(L, 1, false);
    return 0;
}

static int watch_looks(lua_State *L) {
    lua_newtable(L);
    luaL_setmetatable(L, WATCH);
    set_open(L, lua_gettop(L), true);
    return 1;
}

// Takes the look from the top of the stack.
static int note_look(lua_State *L) {
    int look = lua_gettop(L);
    luaL_checktype(L, look, LUA_TTABLE);
    luaL_getsubtable(L, LUA_REGISTRYINDEX, OPEN_WATCHES);
    for (lua_pushnil(L); lua_next(L, look + 1); lua_pop(L, 1)) {
        lua_pushvalue(L, look);
        lua_rawseti(L, -3, (lua_Integer)lua_rawlen(L, -3) + 1);
    }
    lua_settop(L, look - 1);
    return 0;
}

static int note_failed_look(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    errno = (int)luaL_checkinteger(L, 2);
    looks_note_failure(L, path);
    return 0;
}

void bind_looks(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"watch_looks", watch_looks},
        {"note_failed_look", note_failed_look},
        {"note_look", note_look},
        {0},
    };
    luaL_setfuncs(L, functions, 0);
    luaL_newmetatable(L, WATCH);
    lua_pushcfunction(L, end_watch);
    lua_setfield(L, -2, "__close");
    lua_pop(L, 1);
}

// EAGAIN is none: a command can bring it about by a lease on a file.
static bool is_answer(int error) {
    static const int ANSWERS[] = {0,      ENOENT, ENOTDIR, EACCES, EPERM,       ELOOP,
                                  EISDIR, ENXIO,  EINVAL,  EILSEQ, ENAMETOOLONG};
    for (size_t i = 0; i < sizeof ANSWERS / sizeof *ANSWERS; i++)
        if (error == ANSWERS[i])
            return true;
    return false;
}

bool looks_note_failure(lua_State *L, const char *path) {
    int error = errno;
    if (is_answer(error))
        return false;
    lua_createtable(L, 0, 3);
    lua_pushstring(L, path);
    lua_setfield(L, -2, "path");
    lua_pushstring(L, strerror(error));
    lua_setfield(L, -2, "reason");
    lua_pushboolean(L, error == EAGAIN);
    lua_setfield(L, -2, "is_lease");
    note_look(L);
    errno = error;
    return true;
}
