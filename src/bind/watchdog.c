#include "bind/watchdog.h"

#include "exec/terminal.h"

#include <lauxlib.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

enum { PCSH_FAILED = 125, MAX_SIGNAL = 32, MAX_LINE = 4096 };

// The threads that a signal is to stop. The registry keeps each alive, under its variable's
// address.
static lua_State *volatile limited;
static lua_State *volatile focused;

static struct {
    int timer, signal;
    struct sigaction before;
    struct itimerval inherited; // as from a caller's `alarm`
    volatile sig_atomic_t expired;
    char reason[MAX_LINE], last_words[MAX_LINE];
} limit;

static struct sigaction chained[MAX_SIGNAL];
static volatile sig_atomic_t caught, unheard_since;
// A signal that has neither reached the event loop nor stopped any code.
static volatile sig_atomic_t pending;

bool watchdog_is_stopping(void) {
    return pending || (limited && limit.expired);
}

static void aim(lua_State *L, lua_State *volatile *target, bool at_caller) {
    if (*target)
        lua_sethook(*target, NULL, 0, 0);
    *target = at_caller ? L : NULL;
    lua_pushthread(L);
    lua_rawsetp(L, LUA_REGISTRYINDEX, (const void *)target);
}

// Only users' code is stopped, so that pcsh's own is never left half done. It alone comes from
// files, whose chunks' names start with @.
static void stop_user_code(lua_State *L, lua_Debug *frame) {
    lua_getinfo(L, "Sl", frame);
    if (frame->source[0] != '@')
        return;
    // A limit stays in force, or `pcall` in a loop would get round it.
    bool expired = L == limited && limit.expired;
    if (!expired) {
        pending = 0;
        lua_sethook(L, NULL, 0, 0);
    }
    lua_pushfstring(L, "%s:%d: %s", frame->short_src, frame->currentline,
                    expired ? limit.reason : "interrupted");
    lua_error(L);
}

// A hook can't reach code that is stuck in C, or in a coroutine of its own.
static void on_expiry(int number) {
    if (limit.expired++) {
        ssize_t written = write(STDERR_FILENO, limit.last_words, strlen(limit.last_words));
        (void)written;
        terminal_abandon();
        _exit(PCSH_FAILED);
    }
    // NOLINTNEXTLINE(bugprone-signal-handler): Lua allows this one call in a handler.
    lua_sethook(limited, stop_user_code, LUA_MASKCOUNT, 1);
}

static int end_limit(lua_State *L) {
    if (limited) {
        setitimer(limit.timer, &(struct itimerval){0}, NULL);
        sigaction(limit.signal, &limit.before, NULL);
        setitimer(limit.timer, &limit.inherited, NULL);
        aim(L, &limited, false);
    }
    return 0;
}

static int start_limit(lua_State *L) {
    static const char *const clocks[] = {"wall", "cpu", NULL};
    struct itimerval period = {.it_value.tv_sec = luaL_checkinteger(L, 1), .it_interval.tv_sec = 1};
    bool cpu = luaL_checkoption(L, 2, NULL, clocks);
    const char *subject = luaL_checkstring(L, 3);
    const char *reason = luaL_checkstring(L, 4);
    end_limit(L);
    snprintf(limit.reason, sizeof limit.reason, "%s", reason);
    snprintf(limit.last_words, sizeof limit.last_words, "pcsh: %s: %s\n", subject, reason);
    limit.timer = cpu ? ITIMER_PROF : ITIMER_REAL;
    limit.signal = cpu ? SIGPROF : SIGALRM;
    limit.expired = 0;
    aim(L, &limited, true);
    sigaction(limit.signal, &(struct sigaction){.sa_handler = on_expiry}, &limit.before);
    setitimer(limit.timer, &period, &limit.inherited);
    return 0;
}

static void interrupt_focused(void) {
    if (focused && pending) {
        caught = pending;
        lua_sethook(focused, stop_user_code, LUA_MASKCOUNT, 1);
    }
}

static void on_signal(int number) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    // An earlier signal has had a second or more to reach Lua, so this one must work by itself.
    if (unheard_since && now.tv_sec > unheard_since + 1 && number != SIGPIPE) {
        terminal_abandon();
        signal(number, SIG_DFL);
        raise(number);
    }
    if (!unheard_since)
        unheard_since = (sig_atomic_t)now.tv_sec;
    if (!caught || number != SIGPIPE)
        pending = number;
    interrupt_focused();
    chained[number].sa_handler(number);
}

static int chain_signal(lua_State *L) {
    lua_Integer number = luaL_checkinteger(L, 1);
    luaL_argcheck(L, number > 0 && number < MAX_SIGNAL, 1, "not a signal");
    // Without SA_RESTART, so that `io.read` returns.
    struct sigaction action = {.sa_handler = on_signal};
    sigfillset(&action.sa_mask);
    sigaction((int)number, NULL, &chained[number]);
    sigaction((int)number, &action, NULL);
    return 0;
}

static int focus(lua_State *L) {
    bool had_focus = focused == L;
    aim(L, &focused, lua_toboolean(L, 1));
    // The event loop may have had no turn since a signal came, and this code may never give it one.
    interrupt_focused();
    lua_pushboolean(L, had_focus);
    return 1;
}

static int heard(lua_State *L) {
    unheard_since = pending = 0;
    return 0;
}

static int caught_signal(lua_State *L) {
    lua_pushinteger(L, caught);
    return caught ? 1 : 0;
}

int luaopen_pcsh_watchdog(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"start_limit", start_limit},
        {"end_limit", end_limit},
        {"chain_signal", chain_signal},
        {"focus", focus},
        {"heard", heard},
        {"caught", caught_signal},
        {0},
    };
    luaL_newlib(L, functions);
    return 1;
}
