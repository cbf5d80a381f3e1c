// The few calls that luv lacks, and those that a run makes before luv is loaded (see late_uv.lua).

#include "bind/failure.h"
#include "bind/host.h"
#include "bind/looks.h"
#include "exec/fd.h"
#include "exec/lock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <lauxlib.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

static int try_lock(lua_State *L) {
    int holder = lock_try(luaL_checkstring(L, 1), lua_toboolean(L, 2));
    if (holder < 0)
        return bind_failure(L, errno);
    lua_pushinteger(L, holder);
    return 1;
}

static int fail_to_read(lua_State *L, const char *path) {
    looks_note_failure(L, path);
    return bind_failure(L, errno);
}

static int read_regular(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    lua_Integer limit = luaL_checkinteger(L, 2);
    bool cuts = lua_toboolean(L, 3);
    struct stat info;
    // Opening a FIFO must not block.
    SCOPED_FD int file = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (file < 0 || fstat(file, &info) < 0)
        return fail_to_read(L, path);
    if (!S_ISREG(info.st_mode) || (info.st_size > limit && !cuts))
        return bind_failure(L, S_ISREG(info.st_mode) ? EFBIG : EINVAL);
    luaL_Buffer text;
    size_t size = (size_t)(info.st_size < limit ? info.st_size : limit);
    char *bytes = luaL_buffinitsize(L, &text, size);
    size_t done = 0;
    for (ssize_t got; done < size && (got = read(file, bytes + done, size - done)) != 0;) {
        if (got < 0)
            return fail_to_read(L, path);
        done += (size_t)got;
    }
    luaL_pushresultsize(&text, done);
    return 1;
}

static int write_control(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    const char *path = luaL_checkstring(L, 1);
    int file = open(path, O_WRONLY | O_CLOEXEC);
    int error = file < 0 || write(file, text, size) < 0 ? errno : 0;
    fd_close(&file);
    lua_pushboolean(L, true);
    if (!error)
        return 1;
    int count = bind_failure(L, error);
    lua_pushfstring(L, "%s: %s", path, strerror(error));
    lua_replace(L, -3);
    return count;
}

static int list_folder(lua_State *L) {
    const char *path = luaL_checkstring(L, 1);
    lua_newtable(L);
    DIR *folder = opendir(path);
    bool is_closed = !folder && errno == EACCES;
    lua_Integer count = 0;
    for (struct dirent *entry; folder && (entry = fd_next_entry(folder));) {
        lua_pushstring(L, entry->d_name);
        lua_rawseti(L, -2, ++count);
    }
    looks_note_failure(L, path);
    if (folder)
        closedir(folder);
    lua_pushboolean(L, is_closed);
    return 2;
}

static int random_number(lua_State *L) {
    lua_Integer number;
    int error = uv_random(NULL, NULL, &number, sizeof number, 0, NULL);
    if (error)
        return luaL_error(L, "no random bytes: %s", uv_strerror(error));
    lua_pushinteger(L, number);
    return 1;
}

static int environment(lua_State *L) {
    uv_env_item_t *items;
    int count;
    if (uv_os_environ(&items, &count) < 0)
        return luaL_error(L, "not enough memory");
    lua_createtable(L, 0, count);
    for (int i = 0; i < count; i++) {
        lua_pushstring(L, items[i].value);
        lua_setfield(L, -2, items[i].name);
    }
    uv_os_free_environ(items, count);
    return 1;
}

static int user_name(lua_State *L) {
    uv_passwd_t user;
    if (uv_os_get_passwd(&user) < 0)
        return 0;
    lua_pushstring(L, user.username);
    uv_os_free_passwd(&user);
    return 1;
}

static int account_lines(lua_State *L) {
    const struct passwd *user = getpwuid(getuid());
    if (!user)
        return 0;
    lua_pushfstring(L, "%s:x:%I:%I:%s:%s:%s", user->pw_name, (lua_Integer)user->pw_uid,
                    (lua_Integer)user->pw_gid, user->pw_gecos ? user->pw_gecos : "", user->pw_dir,
                    user->pw_shell);
    const struct group *group = getgrgid(getgid());
    if (!group)
        return 1;
    lua_pushfstring(L, "%s:x:%I:", group->gr_name, (lua_Integer)group->gr_gid);
    return 2;
}

static int home_of(lua_State *L) {
    const struct passwd *user = getpwuid((uid_t)luaL_checkinteger(L, 1));
    lua_pushstring(L, user ? user->pw_dir : NULL);
    return 1;
}

static int open_pipe(lua_State *L) {
    int ends[2];
    if (fd_pipe(ends) < 0)
        return bind_failure(L, errno);
    lua_pushinteger(L, ends[0]);
    lua_pushinteger(L, ends[1]);
    return 2;
}

static int defer_signals(lua_State *L) {
    static sigset_t before;
    sigset_t all;
    sigfillset(&all);
    bool deferred = lua_toboolean(L, 1);
    sigprocmask(SIG_SETMASK, deferred ? &all : &before, deferred ? &before : NULL);
    return 0;
}

static int is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty((int)luaL_checkinteger(L, 1)));
    return 1;
}

static int ignores_signal(lua_State *L) {
    struct sigaction action;
    int number = (int)luaL_checkinteger(L, 1);
    lua_pushboolean(L, sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN);
    return 1;
}

static int process_settings(lua_State *L) {
    lua_pushinteger(L, getpriority(PRIO_PROCESS, 0));
    lua_createtable(L, 3 * RLIM_NLIMITS, 0);
    lua_Integer count = 0;
    for (int resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit limit;
        if (getrlimit(resource, &limit) < 0)
            continue;
        const rlim_t numbers[] = {(rlim_t)resource, limit.rlim_cur, limit.rlim_max};
        for (int j = 0; j < 3; j++) {
            lua_pushinteger(L, (lua_Integer)numbers[j]);
            lua_seti(L, -2, ++count);
        }
    }
    return 2;
}

void bind_system(lua_State *L) {
    // What pcsh stores must stay open to its owner. Commands get the caller's mask whole.
    mode_t callers_umask = umask(0);
    umask(callers_umask & ~S_IRWXU);
    lua_pushinteger(L, callers_umask);
    lua_setfield(L, -2, "umask");
    static const luaL_Reg functions[] = {
        {"try_lock", try_lock},
        {"read_regular", read_regular},
        {"write_control", write_control},
        {"list_folder", list_folder},
        {"random_number", random_number},
        {"environment", environment},
        {"user_name", user_name},
        {"account_lines", account_lines},
        {"home_of", home_of},
        {"open_pipe", open_pipe},
        {"defer_signals", defer_signals},
        {"is_terminal", is_terminal},
        {"ignores_signal", ignores_signal},
        {"process_settings", process_settings},
        {0},
    };
    luaL_setfuncs(L, functions, 0);
    lua_pushinteger(L, getuid());
    lua_setfield(L, -2, "uid");
    lua_pushinteger(L, getgid());
    lua_setfield(L, -2, "gid");
}
