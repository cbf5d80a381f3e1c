#include "keeper/lock.h"

#include "bind/failure.h"
#include "bind/host.h"
#include "bind/linux_net.h"
#include "linux/confine.h"

#include <errno.h>
#include <lauxlib.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>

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

static int allowed_cpus(lua_State *L) {
    cpu_set_t set;
    lua_newtable(L);
    int left = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 0;
    for (int cpu = 0; left > 0; cpu++) {
        if (!CPU_ISSET(cpu, &set))
            continue;
        lua_pushinteger(L, cpu);
        lua_seti(L, -2, luaL_len(L, -2) + 1);
        left--;
    }
    return 1;
}

static int landlock_version(lua_State *L) {
    lua_pushinteger(L, confine_landlock_version());
    return 1;
}

// Those that bind a keeper or its brokers, and those that a user namespace takes as its ceilings.
static int lift_soft_limits(lua_State *L) {
    static const int resources[] = {RLIMIT_CPU,     RLIMIT_FSIZE,      RLIMIT_DATA,
                                    RLIMIT_NOFILE,  RLIMIT_AS,         RLIMIT_NPROC,
                                    RLIMIT_MEMLOCK, RLIMIT_SIGPENDING, RLIMIT_MSGQUEUE};
    static rlim_t before[sizeof resources / sizeof *resources];
    bool lifts = lua_toboolean(L, 1);
    for (size_t i = 0; i < sizeof resources / sizeof *resources; i++) {
        struct rlimit limit;
        if (getrlimit(resources[i], &limit) < 0)
            continue;
        before[i] = lifts ? limit.rlim_cur : before[i];
        limit.rlim_cur = lifts ? limit.rlim_max : before[i];
        setrlimit(resources[i], &limit);
    }
    return 0;
}

void bind_keeper(lua_State *L) {
    static const luaL_Reg functions[] = {{"find_keeper", find_keeper},
                                         {"signal_keeper", signal_keeper},
                                         {"allowed_cpus", allowed_cpus},
                                         {"landlock_version", landlock_version},
                                         {"open_net", bind_net},
                                         {"lift_soft_limits", lift_soft_limits},
                                         {0}};
    luaL_setfuncs(L, functions, 0);
}
