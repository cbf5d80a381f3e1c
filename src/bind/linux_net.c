#include "bind/linux_net.h"

#include "bind/descriptors.h"
#include "bind/linux_net_links.h"
#include "exec/fd.h"
#include "net/endpoint.h"
#include "net/pairs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ifaddrs.h>
#include <lauxlib.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

// Two for each connection. A helper is outside its sandbox's limits, so this is what bounds it.
enum { MAX_FILES = 16384 };

// An address as 16 bytes, then a port. Returns a new TCP socket of the right family.
static int socket_for(lua_State *L, union endpoint_address *address, socklen_t *size) {
    size_t length;
    const char *bytes = luaL_checklstring(L, 1, &length);
    struct endpoint endpoint = {.port = (uint16_t)luaL_checkinteger(L, 2)};
    luaL_argcheck(L, length == sizeof endpoint.ip, 1, "an address has 16 bytes");
    memcpy(&endpoint.ip, bytes, length);
    int family = endpoint_is_v4(&endpoint) ? AF_INET : AF_INET6;
    *size = endpoint_write(&endpoint, family, address);
    int made = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (made >= 0 && endpoint_is_loopback(&endpoint))
        endpoint_skip_pacing(made);
    return made;
}

static int connect_tcp(lua_State *L) {
    union endpoint_address address;
    socklen_t size;
    int made = socket_for(L, &address, &size);
    int result = made < 0 ? -1 : connect(made, &address.any, size);
    // On loopback it is over by now, and asking again tells how it went.
    if (result < 0 && errno == EINPROGRESS)
        result = connect(made, &address.any, size);
    if (result == 0 && endpoint_is_own_peer(made)) {
        // By a reset, so that it doesn't go on holding the port.
        setsockopt(made, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1},
                   sizeof(struct linger));
        errno = ECONNREFUSED;
        result = -1;
    }
    if (result < 0 && errno != EALREADY)
        fd_close(&made);
    if (made < 0)
        return bind_failure(L, errno);
    lua_pushinteger(L, made);
    lua_pushboolean(L, result == 0);
    return 2;
}

static int connection_problem(lua_State *L) {
    int error = 0;
    getsockopt(descriptor_at(L, 1), SOL_SOCKET, SO_ERROR, &error, &(socklen_t){sizeof error});
    lua_pushstring(L, error ? strerror(error) : NULL);
    return 1;
}

static int listen_tcp(lua_State *L) {
    union endpoint_address address;
    socklen_t size;
    struct linger resets = {.l_onoff = 1};
    int made = socket_for(L, &address, &size);
    if (made >= 0 && (setsockopt(made, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
                      setsockopt(made, SOL_SOCKET, SO_LINGER, &resets, sizeof resets) < 0 ||
                      bind(made, &address.any, size) < 0 || listen(made, SOMAXCONN) < 0))
        fd_close(&made);
    return push_descriptor(L, made);
}

static int accept_one(lua_State *L) {
    int flags = SOCK_NONBLOCK | SOCK_CLOEXEC;
    return push_descriptor(L, accept4(descriptor_at(L, 1), NULL, NULL, flags));
}

// A lock or a pipe that pcsh inherited must not be held by what outlives it. What this process has
// opened itself is marked to close on exec.
static void close_inherited(int first) {
    DIR *open_files = opendir("/proc/self/fd");
    if (!open_files)
        return;
    for (const struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fcntl(fd, F_GETFD) == 0)
            close(fd);
    }
    closedir(open_files);
}

static int become_helper(lua_State *L) {
    struct rlimit files;
    close_inherited((int)luaL_checkinteger(L, 2));
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max < MAX_FILES ? files.rlim_max : MAX_FILES;
        setrlimit(RLIMIT_NOFILE, &files);
    }
    prctl(PR_SET_NAME, luaL_checkstring(L, 1));
    return push_descriptor(L, pairs_set_up());
}

static int enter_network(lua_State *L) {
    int user = descriptor_at(L, 1);
    int network = descriptor_at(L, 2);
    lua_pushboolean(L, setns(user, CLONE_NEWUSER) == 0 && setns(network, CLONE_NEWNET) == 0);
    return 1;
}

static int pair(lua_State *L) {
    pairs_add(descriptor_at(L, 1), descriptor_at(L, 2));
    return 0;
}

static int advance_pairs(lua_State *L) {
    pairs_advance();
    return 0;
}

static int wind_down(lua_State *L) {
    uint64_t progress;
    lua_pushinteger(L, (lua_Integer)pairs_wind_down(&progress));
    lua_pushinteger(L, (lua_Integer)progress);
    return 2;
}

// libuv's list leaves out interfaces that are down, whose addresses still lead to the host.
static int own_ranges(lua_State *L) {
    struct ifaddrs *all;
    if (getifaddrs(&all) < 0)
        return bind_failure(L, errno);
    lua_newtable(L);
    for (const struct ifaddrs *one = all; one; one = one->ifa_next) {
        struct endpoint address;
        struct endpoint mask;
        int family = one->ifa_addr ? one->ifa_addr->sa_family : AF_UNSPEC;
        socklen_t size =
            family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
        if ((family != AF_INET && family != AF_INET6) ||
            !endpoint_read(&address, one->ifa_addr, size))
            continue;
        // On loopback the whole of an IPv4 prefix is local.
        bool whole = family == AF_INET && one->ifa_flags & IFF_LOOPBACK &&
                     endpoint_read(&mask, one->ifa_netmask, size);
        lua_createtable(L, 0, 2);
        lua_pushlstring(L, (const char *)&address.ip, sizeof address.ip);
        lua_setfield(L, -2, "address");
        lua_pushinteger(L, whole ? 96 + __builtin_popcount(mask.ip.s6_addr32[3]) : 128);
        lua_setfield(L, -2, "bits");
        lua_seti(L, -2, luaL_len(L, -2) + 1);
    }
    freeifaddrs(all);
    return 1;
}

int bind_net(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"connect", connect_tcp},
        {"connection_problem", connection_problem},
        {"listen", listen_tcp},
        {"accept", accept_one},
        {"become_helper", become_helper},
        {"enter_network", enter_network},
        {"pair", pair},
        {"advance_pairs", advance_pairs},
        {"wind_down", wind_down},
        {"own_ranges", own_ranges},
        {0},
    };
    lua_newtable(L);
    luaL_setfuncs(L, functions, 0);
    bind_net_links(L);
    return 1;
}
