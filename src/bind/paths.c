// Comparing paths and looking them up. Working out a sandbox's view does both by the hundred.

#include "bind/host.h"
#include "bind/looks.h"
#include "exec/fd.h"
#include "exec/platform.h"

#include <errno.h>
#include <fcntl.h>
#include <lauxlib.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Whether the path at index 1 is the folder at that index, or lies beneath it.
static bool is_within(lua_State *L, int index) {
    size_t path_size;
    size_t size;
    const char *path = luaL_checklstring(L, 1, &path_size);
    const char *folder = luaL_checklstring(L, index, &size);
    return size <= path_size && memcmp(path, folder, size) == 0 &&
           (size == path_size || path[size] == '/' || (size == 1 && folder[0] == '/'));
}

static int within(lua_State *L) {
    lua_pushboolean(L, is_within(L, 2));
    return 1;
}

static int within_any(lua_State *L) {
    luaL_checktype(L, 2, LUA_TTABLE);
    for (lua_Integer i = 1; lua_rawgeti(L, 2, i) != LUA_TNIL && !is_within(L, -1); i++)
        lua_pop(L, 1);
    return 1;
}

static int file_kind(lua_State *L) {
    struct stat info;
    const char *path = luaL_checkstring(L, 1);
    if (lstat(path, &info) < 0) {
        const char *doubt = errno == EACCES ? "closed" : "failed";
        if (errno != EACCES && !looks_note_failure(L, path))
            return 0;
        lua_pushnil(L);
        lua_pushnil(L);
        lua_pushstring(L, doubt);
        return 3;
    }
    mode_t mode = info.st_mode;
    lua_pushstring(L, S_ISDIR(mode)   ? "folder"
                      : S_ISREG(mode) ? "file"
                      : S_ISLNK(mode) ? "link"
                                      : "other");
    lua_pushinteger(L, info.st_uid);
    return 2;
}

static int place_of(lua_State *L) {
    struct stat info;
    const char *path = luaL_checkstring(L, 1);
    if (lstat(path, &info) < 0) {
        looks_note_failure(L, path);
        return 0;
    }
    lua_pushinteger(L, (lua_Integer)info.st_dev);
    // An editor may replace a file at any moment.
    if (!S_ISDIR(info.st_mode))
        return 1;
    lua_pushinteger(L, (lua_Integer)info.st_ino);
    return 2;
}

static bool is_missing(int folder, const char *path) {
    return faccessat(folder, path, F_OK, AT_EACCESS) < 0 && (errno == ENOENT || errno == ENOTDIR);
}

// `*home` is opened at the first need. If it can't be, Lua is left to look.
static bool may_exist(const char *rule, const char *home_path, int *home) {
    if (rule[0] != '~')
        return rule[0] != '/' || !is_missing(AT_FDCWD, rule);
    const char *rest = rule + 1 + strspn(rule + 1, "/");
    if (rule[1] != '/' || !rest[0])
        return true;
    if (*home < 0)
        *home = open(home_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return *home < 0 || !is_missing(*home, rest);
}

static int without_missing(lua_State *L) {
    enum { RULES = 1, HOME, SPARED, KEPT };
    luaL_checktype(L, RULES, LUA_TTABLE);
    const char *home_path = luaL_checkstring(L, HOME);
    luaL_checktype(L, SPARED, LUA_TTABLE);
    lua_settop(L, SPARED);
    // Its whole room at once: an error in the loop would leave `home` open.
    lua_createtable(L, (int)lua_rawlen(L, RULES), 0);
    SCOPED_FD int home = -1;
    lua_Integer count = 0;
    for (lua_Integer i = 1; lua_rawgeti(L, RULES, i) == LUA_TSTRING; i++) {
        lua_pushvalue(L, -1);
        bool is_spared = lua_rawget(L, SPARED) != LUA_TNIL;
        lua_pop(L, 1);
        if (is_spared || may_exist(lua_tostring(L, -1), home_path, &home))
            lua_rawseti(L, KEPT, ++count);
        lua_settop(L, KEPT);
    }
    lua_settop(L, KEPT);
    return 1;
}

// Absolute, with no `.`, `..` or spare slash.
static bool is_tidy(const char *path) {
    for (const char *slash = path; slash; slash = strchr(slash + 1, '/'))
        if (slash[0] != '/' || strspn(slash + 1, ".") == strcspn(slash + 1, "/"))
            return false;
    return true;
}

static int is_real_path(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    lua_pushboolean(L, is_tidy(path) && platform_has_no_links(path));
    return 1;
}

static int real_path(lua_State *L) {
    char real[PATH_MAX];
    const char *path = luaL_checkstring(L, 1);
    const char *found = is_tidy(path) && platform_has_no_links(path) ? path : realpath(path, real);
    if (!found)
        looks_note_failure(L, path);
    lua_pushstring(L, found);
    return 1;
}

static int read_link(lua_State *L) {
    char text[PATH_MAX];
    const char *path = luaL_checkstring(L, 1);
    ssize_t size = readlink(path, text, sizeof text);
    if (size < 0)
        looks_note_failure(L, path);
    return size >= 0 && lua_pushlstring(L, text, (size_t)size);
}

void bind_paths(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"within", within},
        {"within_any", within_any},
        {"file_kind", file_kind},
        {"place_of", place_of},
        {"without_missing", without_missing},
        {"is_real_path", is_real_path},
        {"real_path", real_path},
        {"read_link", read_link},
        {0},
    };
    luaL_setfuncs(L, functions, 0);
}
