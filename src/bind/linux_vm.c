#include "bind/host.h"
#include "exec/fd.h"
#include "vm/steps.h"

#include <lauxlib.h>
#include <time.h>
#include <uv.h>

// The program in src/guest, as data. Its pages are read only when a VM's files are made.
extern const char guest_program[], guest_program_end[];

static int program(lua_State *L) {
    lua_pushlstring(L, guest_program,
                    (size_t)((uintptr_t)guest_program_end - (uintptr_t)guest_program));
    return 1;
}

static int is_up(lua_State *L) {
    int connection = vm_connect(luaL_checkstring(L, 1));
    lua_pushboolean(L, connection >= 0);
    fd_close(&connection);
    return 1;
}

#ifdef __x86_64__
struct moment {
    uint64_t nanoseconds, cycles;
};

// Tries until nothing came between the two clocks.
static struct moment now(void) {
    enum { TRIES = 100, CLOSE_NS = 2000 };
    struct moment moment;
    int tries = 0;
    do
        moment = (struct moment){uv_hrtime(), __builtin_ia32_rdtsc()};
    while (uv_hrtime() - moment.nanoseconds > CLOSE_NS && ++tries < TRIES);
    return moment;
}

static int cycle_khz(lua_State *L) {
    enum { PAUSE_MS = 20, NS_PER_MS = 1000000 };
    struct moment first = now();
    uv_sleep(PAUSE_MS);
    struct moment last = now();
    lua_pushinteger(L, (lua_Integer)((double)(last.cycles - first.cycles) * NS_PER_MS /
                                     (double)(last.nanoseconds - first.nanoseconds)));
    return 1;
}
#else
static int cycle_khz(lua_State *L) {
    return 0;
}
#endif

int bind_vm(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"program", program}, {"is_up", is_up}, {"cycle_khz", cycle_khz}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
