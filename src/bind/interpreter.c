#include "bind/interpreter.h"

#include "bind/heap.h"
#include "bind/host.h"
#include "bind/watchdog.h"
#include "embedded.h"

#include <lauxlib.h>
#include <lualib.h>
#include <luv/luv.h>
#include <stdlib.h>
#include <string.h>

enum { UNCOLLECTED_KB = 1024 };

int luaopen_cjson(lua_State *L);

static int compare_name(const void *name, const void *module) {
    return strcmp(name, ((const struct embedded_module *)module)->name);
}

static int search_embedded(lua_State *L) {
    const char *name = luaL_checkstring(L, 1);
    const struct embedded_module *module =
        bsearch(name, embedded_modules, embedded_module_count, sizeof *module, compare_name);
    if (!module)
        return 0;
    if (luaL_loadbufferx(L, (const char *)module->code, module->size, name, "b") != LUA_OK)
        return lua_error(L);
    return 1;
}

// luv 1.44 runs all its callbacks on the thread that loads it, and a coroutine may end.
static int open_luv(lua_State *L) {
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    lua_State *main_thread = lua_tothread(L, -1);
    lua_checkstack(main_thread, 1);
    lua_pushcfunction(main_thread, luaopen_luv);
    lua_call(main_thread, 0, 1);
    lua_xmove(main_thread, L, 1);
    return 1;
}

// Modules come from the binary alone. Lua's own paths include the current folder and LUA_PATH,
// where a sandbox could have left code.
static void set_up_require(lua_State *L) {
    static const luaL_Reg libraries[] = {{"pcsh.host", luaopen_pcsh_host},
                                         {"pcsh.watchdog", luaopen_pcsh_watchdog},
                                         {"luv", open_luv},
                                         {"cjson", luaopen_cjson},
                                         {0}};
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
    luaL_setfuncs(L, libraries, 0);
    lua_getglobal(L, "package");
    lua_pushliteral(L, "");
    lua_setfield(L, -2, "path");
    lua_pushliteral(L, "");
    lua_setfield(L, -2, "cpath");
    lua_getfield(L, -1, "searchers");
    for (lua_Integer i = luaL_len(L, -1); i >= 2; i--) {
        lua_geti(L, -1, i);
        lua_seti(L, -2, i + 1);
    }
    lua_pushcfunction(L, search_embedded);
    lua_seti(L, -2, 2);
    lua_pop(L, 3);
}

static int add_traceback(lua_State *L) {
    luaL_traceback(L, L, luaL_tolstring(L, 1, NULL), 1);
    return 1;
}

static int call_main(lua_State *L) {
    const char *module = lua_touserdata(L, 1);
    int argc = (int)lua_tointeger(L, 2);
    char **argv = lua_touserdata(L, 3);
    luaL_openlibs(L);
    set_up_require(L);
    lua_getglobal(L, "require");
    lua_pushstring(L, module);
    lua_call(L, 1, 1);
    lua_createtable(L, argc, 0);
    for (int i = 0; i < argc; i++) {
        lua_pushstring(L, argv[i]);
        lua_seti(L, -2, i + 1);
    }
    lua_call(L, 1, 1);
    return 1;
}

int interpreter_run(const char *module, int argc, char **argv) {
    // Never closed: the process ends next, and that is quicker.
    static lua_State *L;
    if (!(L = lua_newstate(heap_allocate, NULL)))
        return -1;
    // Nearly all that a start makes stays in use, so collecting it would be wasted.
    lua_gc(L, LUA_GCSTEP, -UNCOLLECTED_KB);
    lua_pushcfunction(L, add_traceback);
    lua_pushcfunction(L, call_main);
    lua_pushlightuserdata(L, (void *)module);
    lua_pushinteger(L, argc);
    lua_pushlightuserdata(L, argv);
    if (lua_pcall(L, 3, 1, 1) != LUA_OK) {
        fprintf(stderr, "pcsh: internal error: %s\n", lua_tostring(L, -1));
        return -1;
    }
    int status = (int)lua_tointeger(L, -1) & 0xff;
    // Lua's `print` doesn't say when it fails.
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout))) {
        fputs("pcsh: cannot write to stdout; is the disk full?\n", stderr);
        return -1;
    }
    return status;
}
