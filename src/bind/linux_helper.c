// Starts a short-lived system program with no supervisor. luv's spawn would copy Lua's heap.

#include "bind/failure.h"
#include "bind/heap.h"
#include "bind/host.h"
#include "exec/signals.h"
#include "linux/spread.h"

#include <errno.h>
#include <lauxlib.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FIRST_WORD = 3, MAX_WORDS = 16, MAX_WORD = 64, CANNOT_EXEC = 126 };

_Noreturn static void become_helper(int said, char **argv) {
    signals_reset();
    if (dup2(said, STDOUT_FILENO) >= 0 && dup2(said, STDERR_FILENO) >= 0)
        execve(argv[0], argv, (char *[]){NULL});
    dprintf(said, "%s: %s\n", argv[0], strerrordesc_np(errno));
    _exit(CANNOT_EXEC);
}

// A fork, since posix_spawn would wait for the exec.
static int start_helper(lua_State *L) {
    char words[MAX_WORDS][MAX_WORD];
    char *argv[MAX_WORDS + 1] = {words[0]};
    int said = (int)luaL_checkinteger(L, 1);
    int count = lua_gettop(L) - FIRST_WORD + 1;
    luaL_argcheck(L, count >= 1 && count <= MAX_WORDS, FIRST_WORD, "1 to 16 words");
    for (int i = 0; i < count; i++) {
        argv[i] = words[i];
        int length = snprintf(words[i], MAX_WORD, "%s", luaL_checkstring(L, FIRST_WORD + i));
        luaL_argcheck(L, length < MAX_WORD, FIRST_WORD + i, "too long");
    }
    // pcsh's handlers must not run in the child.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    heap_hide_from_forks(true);
    pid_t pid = lua_toboolean(L, 2) ? spread_fork() : _Fork();
    if (pid == 0)
        become_helper(said, argv);
    int error = errno;
    heap_hide_from_forks(false);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (pid < 0)
        return bind_failure(L, error);
    lua_pushinteger(L, pid);
    return 1;
}

static int reap_helper(lua_State *L) {
    int status = -1;
    while (waitpid((pid_t)luaL_checkinteger(L, 1), &status, 0) < 0 && errno == EINTR)
        continue;
    spread_return();
    lua_pushboolean(L, status == 0);
    return 1;
}

void bind_helper(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"start_helper", start_helper}, {"reap_helper", reap_helper}, {0}};
    luaL_setfuncs(L, functions, 0);
}
