// Short-lived system programs. luv's spawn would copy Lua's heap.

#include "bind/failure.h"
#include "bind/host.h"
#include "linux/helper.h"

#include <errno.h>
#include <lauxlib.h>
#include <stdio.h>

enum { OUTPUT = 1, ELSEWHERE, FIRST_WORD };

static int start_helper(lua_State *L) {
    struct helper_command command = {
        .output = (int)luaL_checkinteger(L, OUTPUT),
        .elsewhere = lua_toboolean(L, ELSEWHERE),
        .count = lua_gettop(L) - FIRST_WORD + 1,
    };
    luaL_argcheck(L, command.count >= 1 && command.count <= HELPER_MAX_WORDS, FIRST_WORD,
                  "1 to 16 words");
    for (int i = 0; i < command.count; i++) {
        const char *word = luaL_checkstring(L, FIRST_WORD + i);
        int length = snprintf(command.words[i], HELPER_MAX_WORD, "%s", word);
        luaL_argcheck(L, length < HELPER_MAX_WORD, FIRST_WORD + i, "too long");
    }
    pid_t pid = helper_start(&command);
    if (pid < 0)
        return bind_failure(L, errno);
    lua_pushinteger(L, pid);
    return 1;
}

static int reap_helper(lua_State *L) {
    int exec_error;
    lua_pushboolean(L, helper_reap((pid_t)luaL_checkinteger(L, 1), &exec_error));
    return exec_error ? bind_failure(L, exec_error) : 1;
}

void bind_helper(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"start_helper", start_helper}, {"reap_helper", reap_helper}, {0}};
    luaL_setfuncs(L, functions, 0);
}
