#include "bind/looks.h"

#include <errno.h>
#include <lauxlib.h>
#include <stdbool.h>
#include <string.h>

#define LIST "pcsh.failed_looks"

static int note_failed_look(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    errno = (int)luaL_checkinteger(L, 2);
    looks_note_failure(L, path);
    return 0;
}

void bind_looks(lua_State *L) {
    lua_pushcfunction(L, note_failed_look);
    lua_setfield(L, -2, "note_failed_look");
    lua_newtable(L);
    lua_pushvalue(L, -1);
    lua_setfield(L, LUA_REGISTRYINDEX, LIST);
    lua_setfield(L, -2, "failed_looks");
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

void looks_note_failure(lua_State *L, const char *path) {
    int error = errno;
    if (is_answer(error))
        return;
    lua_getfield(L, LUA_REGISTRYINDEX, LIST);
    lua_createtable(L, 0, 3);
    lua_pushstring(L, path);
    lua_setfield(L, -2, "path");
    lua_pushstring(L, strerror(error));
    lua_setfield(L, -2, "reason");
    lua_pushboolean(L, error == EAGAIN);
    lua_setfield(L, -2, "is_lease");
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    lua_pop(L, 1);
    errno = error;
}
