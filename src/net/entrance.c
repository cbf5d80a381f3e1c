#include "net/entrance.h"

#include "exec/clock.h"
#include "exec/fd.h"
#include "net/interface.h"
#include "net/names.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

// Loopback is nearly always done before `connect` returns, but a busy kernel may put it off.
enum { HANDSHAKE_MS = 1000 };

enum { BUFFERED_BYTES = 128 << 10 };

static int listener = -1;
static uint16_t port;

static int open_listener(int family) {
    struct endpoint place;
    struct linger resets = {.l_onoff = 1};
    SCOPED_FD int made = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    // Listening picks the port. Accepted sockets inherit the options.
    endpoint_skip_pacing(made);
    if (made < 0 || setsockopt(made, SOL_SOCKET, SO_LINGER, &resets, sizeof resets) < 0 ||
        listen(made, SOMAXCONN) < 0 || !endpoint_of_socket(&place, made))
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
    // A signal cuts each wait short.
    int64_t deadline = now_ms() + HANDSHAKE_MS;
    for (int strangers = 0; strangers <= SOMAXCONN; strangers++) {
        struct endpoint peer;
        union endpoint_address address = {0};
        socklen_t size = sizeof address;
        SCOPED_FD int accepted =
            accept4(listener, &address.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted < 0) {
            if (errno != EAGAIN || !expected)
                return -1;
            int left = (int)(deadline - now_ms());
            if (left <= 0)
                break;
            poll(&(struct pollfd){.fd = listener, .events = POLLIN}, 1, left);
        } else if (expected && endpoint_read(&peer, &address.any, size) &&
                   endpoint_equals(&peer, expected)) {
            return fd_take(&accepted);
        }
    }
    errno = ETIMEDOUT;
    return -1;
}

// Loopback would take megabytes of an upload at once, and over a slow line the client's wait for
// the reply would run out before the server had them.
static void keep_buffers_small(int client, int far_end) {
    int bytes = BUFFERED_BYTES;
    int chosen = 0;
    getsockopt(client, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &chosen, &(socklen_t){sizeof chosen});
    if (!chosen)
        setsockopt(client, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &bytes, sizeof bytes);
    setsockopt(far_end, SOL_SOCKET, SO_RCVBUF, &bytes, sizeof bytes);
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
        !endpoint_of_socket(&from, client))
        return -1;
    int far_end = accept_only(&from);
    if (far_end < 0)
        return -1;
    // Until it is asked again, the kernel counts the socket as still connecting.
    (void)connect(client, &address.any, size);
    if (!endpoint_is_loopback(wanted))
        keep_buffers_small(client, far_end);
    return far_end;
}

bool entrance_has_port(uint16_t wanted) {
    return wanted == port;
}

int entrance_descriptor(void) {
    return listener;
}

void entrance_turn_away(void) {
    accept_only(NULL);
}
