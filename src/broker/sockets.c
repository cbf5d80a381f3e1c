// A `connect` never goes back to the kernel: the caller could swap its socket and its address for a
// Unix socket of the host's meanwhile.

#include "broker/caller.h"
#include "broker/direct.h"
#include "broker/operations.h"
#include "broker/patience.h"
#include "broker/powers.h"
#include "broker/routes.h"
#include "broker/unix_sockets.h"
#include "exec/fd.h"

#include <errno.h>
#include <linux/net.h>
#include <stddef.h>

struct address {
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        char bytes[sizeof(struct sockaddr_storage) + 1];
    };
    socklen_t size;
    int family; // of the socket
};

// Returns the broker's copy of the socket.
static int read_arguments(const struct call *call, struct address *address) {
    *address = (struct address){.size = (socklen_t)call->values[1]};
    socklen_t size = sizeof address->family;
    errno = EBADF;
    SCOPED_FD int socket = call->folders[0] < 0 ? -1 : caller_descriptor(call, call->folders[0]);
    if (socket < 0 || getsockopt(socket, SOL_SOCKET, SO_DOMAIN, &address->family, &size) < 0)
        return -1;
    errno = EINVAL;
    if (address->size >= sizeof address->bytes ||
        call_read(call, call->values[0], address->bytes, address->size) < 0)
        return -1;
    return fd_take(&socket);
}

// An abstract name has none, and belongs to the sandbox's network namespace.
static const char *path_of(const struct address *address) {
    const char *path = address->bytes + offsetof(struct sockaddr_un, sun_path);
    bool valid = address->any.sa_family == AF_UNIX && address->size <= sizeof address->local;
    return address->family == AF_UNIX && valid && path[0] ? path : NULL;
}

static bool is_internet(const struct address *address) {
    return address->family == AF_INET || address->family == AF_INET6;
}

static uint64_t network_of(int socket) {
    uint64_t cookie = 0;
    getsockopt(socket, SOL_SOCKET, SO_NETNS_COOKIE, &cookie, &(socklen_t){sizeof cookie});
    return cookie;
}

// One that came as stdin is on the host's network, and could be disconnected and used again.
static bool is_sandboxes(int candidate) {
    static uint64_t own;
    if (!own) {
        SCOPED_FD int sample = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
        own = network_of(sample);
    }
    return own && network_of(candidate) == own;
}

long broker_bind(struct call *call) {
    struct address address;
    SCOPED_FD int socket = read_arguments(call, &address);
    if (socket >= 0 && is_internet(&address))
        return routes_bind(socket, &address.any, address.size);
    // That is how glibc begins to look for the machine's addresses.
    if (socket >= 0 && address.family == AF_NETLINK)
        routes_prepare();
    const char *path = socket < 0 ? NULL : path_of(&address);
    return path ? unix_sockets_bind(call, socket, path) : CALL_CONTINUE;
}

static long connect_for(struct call *call) {
    struct address address;
    SCOPED_FD int socket = read_arguments(call, &address);
    if (socket < 0)
        return -errno;
    if (!is_sandboxes(socket))
        return -EPERM;
    if (is_internet(&address))
        return routes_connect(call, socket, address.family, &address.any, address.size);
    if (address.family != AF_UNIX)
        return direct_connect(call, socket, &address.any, address.size);
    if (path_of(&address))
        return unix_sockets_connect(call, socket, path_of(&address));
    long result = powers_fork_as_caller(call);
    if (result == 0)
        direct_connect_and_finish(call, socket, &address.any, address.size);
    return result;
}

// The broker connects without blocking, but that flag is the caller's too, which can clear it.
long broker_connect(struct call *call) {
    patience_limit_waits(true);
    long result = connect_for(call);
    patience_limit_waits(false);
    return result;
}

// 32-bit x86 programs pass these calls' arguments in memory, where a filter can't see them.
long broker_socketcall(struct call *call) {
    uint32_t words[3];
    uint64_t which = call->values[0];
    if (call_read(call, call->values[1], words, sizeof words) < 0)
        return -errno;
    if (which == SYS_SOCKET) {
        SCOPED_FD int made =
            words[0] > AF_NETLINK ? -1 : socket((int)words[0], (int)words[1], (int)words[2]);
        if (made < 0)
            return words[0] > AF_NETLINK ? -EAFNOSUPPORT : -errno;
        return call_give_descriptor(call, made, words[1] & SOCK_CLOEXEC);
    }
    call->operation = which == SYS_BIND ? TRAP_BIND : TRAP_CONNECT;
    call->folders[0] = (int)words[0];
    call->values[0] = words[1];
    call->values[1] = words[2];
    return which == SYS_BIND ? broker_bind(call) : broker_connect(call);
}
