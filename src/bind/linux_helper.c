// Short-lived system programs. luv's spawn would copy Lua's heap.

#include "bind/failure.h"
#include "bind/host.h"
#include "linux/helper.h"

#include <errno.h>
#include <lauxlib.h>
#include <stdio.h>

#define HELPER_TYPE "pcsh.helper"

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
    struct helper **helper = lua_newuserdatauv(L, sizeof(struct helper *), 0);
    luaL_setmetatable(L, HELPER_TYPE);
    *helper = helper_start(&command);
    return *helper ? 1 : bind_failure(L, errno);
}

static struct helper **check_helper(lua_State *L) {
    struct helper **helper = luaL_checkudata(L, 1, HELPER_TYPE);
    luaL_argcheck(L, *helper, 1, "the helper is reaped");
    return helper;
}

static int method_kill(lua_State *L) {
    helper_kill(*check_helper(L));
    return 0;
}

static int method_reap(lua_State *L) {
    struct helper **helper = check_helper(L);
    int exec_error;
    lua_pushboolean(L, helper_reap(*helper, &exec_error));
    *helper = NULL;
    return exec_error ? bind_failure(L, exec_error) : 1;
}

// No __gc: until its exec the child runs on the helper's memory, so only reaping may free it.
void bind_helper(lua_State *L) {
    static const luaL_Reg methods[] = {{"kill", method_kill}, {"reap", method_reap}, {0}};
    luaL_newmetatable(L, HELPER_TYPE);
    luaL_setfuncs(L, methods, 0);
    lua_pushvalue(L, -1);
    lua_setfield(L, -2, "__index");
    lua_pop(L, 1);
    lua_pushcfunction(L, start_helper);
    lua_setfield(L, -2, "start_helper");
}
