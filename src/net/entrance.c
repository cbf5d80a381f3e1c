#include "net/entrance.h"

#include "exec/fd.h"
#include "net/interface.h"
#include "net/names.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>

// Loopback is nearly always done before `connect` returns, but a busy kernel may put it off.
enum { HANDSHAKE_MS = 1000 };

static int listener = -1;
static uint16_t port;

static int own_endpoint(int socket, struct endpoint *endpoint) {
    union endpoint_address address = {0};
    socklen_t size = sizeof address;
    bool known = getsockname(socket, &address.any, &size) == 0;
    return known && endpoint_read(endpoint, &address.any, size) ? 0 : -1;
}

static int open_listener(int family) {
    struct endpoint place;
    struct linger resets = {.l_onoff = 1};
    SCOPED_FD int made = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    // Listening picks the port. Accepted sockets inherit the options.
    endpoint_skip_pacing(made);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_LINGER, &resets, sizeof resets) < 0 ||
        listen(made, SOMAXCONN) < 0 || own_endpoint(made, &place) < 0)
        return -1;
    port = place.port;
    listener = fd_take(&made);
    return 0;
}

// Where it can be, the peer's address is the one that was asked for: FTP connects to it again.
static struct endpoint way_in(const struct endpoint *wanted) {
    bool v4 = endpoint_is_v4(wanted);
    if (endpoint_is_loopback(wanted) || (v4 && names_find(wanted)))
        return (struct endpoint){wanted->ip, port};
    return (struct endpoint){v4 ? interface_v4 : in6addr_loopback, port};
}

static int accept_only(const struct endpoint *expected) {
    for (int strangers = 0; strangers <= SOMAXCONN; strangers++) {
        struct endpoint peer;
        union endpoint_address address = {0};
        socklen_t size = sizeof address;
        SCOPED_FD int accepted =
            accept4(listener, &address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted < 0) {
            if (errno != EAGAIN || !expected)
                return -1;
            if (poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, HANDSHAKE_MS) == 0)
                break;
        } else if (expected && endpoint_read(&peer, &address.any, size) &&
                   peer.port == expected->port && IN6_ARE_ADDR_EQUAL(&peer.ip, &expected->ip)) {
            return fd_take(&accepted);
        }
    }
    errno = ETIMEDOUT;
    return -1;
}

int entrance_admit(int client, int family, const struct endpoint *wanted) {
    if (listener < 0 && open_listener(AF_INET6) < 0 && open_listener(AF_INET) < 0)
        return -1;
    struct endpoint from;
    struct endpoint to = way_in(wanted);
    union endpoint_address address;
    socklen_t size = endpoint_write(&to, family, &address);
    endpoint_skip_pacing(client);
    if ((connect(client, &address.any, size) < 0 && errno != EINPROGRESS) ||
        own_endpoint(client, &from) < 0)
        return -1;
    int far_end = accept_only(&from);
    // Until it is asked again, the kernel counts the socket as still connecting.
    if (far_end >= 0)
        (void)connect(client, &address.any, size);
    return far_end;
}

int entrance_descriptor(void) {
    return listener;
}

void entrance_turn_away(void) {
    accept_only(NULL);
}
