// Starts a short-lived system program with no supervisor. luv's spawn would copy Lua's heap.

#include "bind/failure.h"
#include "bind/host.h"
#include "linux/spread.h"

#include <errno.h>
#include <lauxlib.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 16 };

static int start_helper(lua_State *L) {
    char *argv[MAX_WORDS + 1] = {0};
    int said = (int)luaL_checkinteger(L, 1);
    luaL_argcheck(L, lua_gettop(L) >= 3 && lua_gettop(L) - 2 <= MAX_WORDS, 3, "1 to 16 words");
    for (int i = 3; i <= lua_gettop(L); i++)
        argv[i - 3] = (char *)luaL_checkstring(L, i);
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, said, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, said, STDERR_FILENO);
    int error =
        argv[0] ? posix_spawn(&pid, argv[0], &actions, NULL, argv, (char *[]){NULL}) : EINVAL;
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return bind_failure(L, error);
    if (lua_toboolean(L, 2))
        spread_out(pid);
    lua_pushinteger(L, pid);
    return 1;
}

static int reap_helper(lua_State *L) {
    int status = -1;
    while (waitpid((pid_t)luaL_checkinteger(L, 1), &status, 0) < 0 && errno == EINTR)
        continue;
    lua_pushboolean(L, status == 0);
    return 1;
}

void bind_helper(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"start_helper", start_helper}, {"reap_helper", reap_helper}, {0}};
    luaL_setfuncs(L, functions, 0);
}
