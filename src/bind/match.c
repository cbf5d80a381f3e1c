#include "bind/host.h"
#include "match/rules.h"

#include <errno.h>
#include <lauxlib.h>
#include <string.h>

static int match_rules(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    const char *path = luaL_checkstring(L, 2);
    enum rules_kind kind = (enum rules_kind)luaL_checkoption(L, 3, "file", rules_kind_names);
    size_t count = lua_rawlen(L, 1);
    const char **words = lua_newuserdatauv(L, (count + 1) * sizeof *words, 0);
    for (size_t i = 0; i < count; i++) {
        luaL_argcheck(L, lua_rawgeti(L, 1, (lua_Integer)i + 1) == LUA_TSTRING, 1, "not strings");
        words[i] = lua_tostring(L, -1);
        lua_pop(L, 1);
    }
    words[count] = NULL;
    struct rules rules = {0};
    if (rules_load(&rules, words) < 0)
        return luaL_error(L, "cannot load rules: %s", strerror(errno));
    struct rules_match match = rules_judge(&rules, path, kind);
    rules_free(&rules);
    if (!match.word)
        return 0;
    lua_pushinteger(L, match.word);
    lua_pushlstring(L, path, match.length);
    return 2;
}

void bind_match(lua_State *L) {
    lua_pushcfunction(L, match_rules);
    lua_setfield(L, -2, "match_rules");
}
