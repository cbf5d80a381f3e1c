#include "broker/routes.h"

#include "broker/direct.h"
#include "broker/powers.h"
#include "broker/questions.h"
#include "exec/fd.h"
#include "linux/covers.h"
#include "net/entrance.h"
#include "net/interface.h"
#include "net/link.h"
#include "net/listeners.h"
#include "net/names.h"
#include "net/resolver.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { REMEMBERED = 1024, MAX_TARGET = DNS_MAX_NAME + sizeof ":65535", DNS_PORT = 53 };

// Loopback nearly always refuses before `connect` returns, but a busy kernel may put it off.
enum { REFUSAL_MS = 5 };

// A target that loses its place here is asked about again.
static char *allowed[REMEMBERED];

static void remember(const char *target) {
    char **place = &allowed[names_hash(target) % REMEMBERED];
    free(*place);
    *place = strdup(target);
}

static bool is_remembered(const char *target) {
    const char *place = allowed[names_hash(target) % REMEMBERED];
    return place && strcmp(place, target) == 0;
}

void routes_prepare(void) {
    static bool prepared;
    if (prepared)
        return;
    prepared = true;
    if (powers_raise() == 0)
        interface_add_addresses();
    powers_lower();
}

static bool is_unconnected_tcp(int socket) {
    uint8_t state = 0;
    socklen_t size = sizeof state;
    return getsockopt(socket, IPPROTO_TCP, TCP_INFO, &state, &size) == 0 && state == TCP_CLOSE;
}

// Whether nothing inside listens there. Otherwise the socket is connected or connecting, or
// `result` is its error.
static bool is_vacant(int socket, const struct sockaddr *address, socklen_t size, uint16_t port,
                      long *result) {
    struct endpoint own;
    bool wants_itself = endpoint_of_socket(&own, socket) && own.port == port;
    *result = call_result(connect(socket, address, size));
    struct pollfd outcome = {.fd = socket, .events = POLLOUT};
    // Only a failure is taken from the socket. Its owner learns of a success as it would outside.
    if (*result == -EINPROGRESS && poll(&outcome, 1, REFUSAL_MS) > 0 && outcome.revents != POLLOUT)
        *result = call_result(connect(socket, address, size));
    // A port that only the host uses is free here, so the kernel may give it to this very socket.
    if (outcome.revents == POLLOUT && !wants_itself && endpoint_is_own_peer(socket)) {
        (void)connect(socket, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof *address);
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &(int){0}, &(socklen_t){sizeof(int)});
        *result = -ECONNREFUSED;
    }
    return *result == -ECONNREFUSED;
}

static long leave(struct call *call, int socket, int family, const struct endpoint *wanted) {
    char target[MAX_TARGET];
    const char *name = names_find(wanted);
    if (name)
        snprintf(target, sizeof target, "%s:%u", name, wanted->port);
    else
        endpoint_text(wanted, target, sizeof target);
    if (!is_remembered(target)) {
        struct question question = {"net", target, ""};
        long refusal = endpoint_is_loopback(wanted) ? -ECONNREFUSED : -EACCES;
        return questions_ask_lasting(call, &question, refusal, remember);
    }
    if (link_descriptor() < 0)
        return -ENETDOWN;
    SCOPED_FD int far_end = entrance_admit(socket, family, wanted);
    return far_end < 0 ? -errno : link_dial(far_end, target) < 0 ? -ENETDOWN : 0;
}

// Whether the caller has its name server from the host's resolv.conf. Once that has shown, any
// program may have kept it.
static bool was_misled(int socket, const struct endpoint *wanted) {
    static bool has_shown;
    int type = 0;
    if (wanted->port != DNS_PORT || resolver_is_at(wanted) ||
        getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) < 0 ||
        type != SOCK_DGRAM)
        return false;
    has_shown |= powers_raise() == 0 && covers_restore();
    powers_lower();
    return has_shown;
}

long routes_connect(struct call *call, int socket, int family, const struct sockaddr *address,
                    socklen_t size) {
    struct endpoint wanted;
    routes_prepare();
    if (address->sa_family != family || !endpoint_read(&wanted, address, size))
        return direct_connect(call, socket, address, size);
    union endpoint_address resolver;
    if (was_misled(socket, &wanted))
        return direct_connect(call, socket, &resolver.any, resolver_address(family, &resolver));
    if (wanted.port == 0 || interface_has(&wanted) || resolver_is_at(&wanted) ||
        !is_unconnected_tcp(socket))
        return direct_connect(call, socket, address, size);
    int flags = fcntl(socket, F_GETFL);
    long result = 0;
    fcntl(socket, F_SETFL, flags | O_NONBLOCK);
    // A server inside comes before the host's on the same port. If it has only the other address
    // of `localhost`, a refusal sends the client on to that.
    int other_family = endpoint_is_v4(&wanted) ? AF_INET6 : AF_INET;
    bool may_be_inside = endpoint_is_loopback(&wanted) && !entrance_has_port(wanted.port);
    if (!may_be_inside || (is_vacant(socket, address, size, wanted.port, &result) &&
                           !listeners_have(other_family, wanted.port)))
        result = leave(call, socket, family, &wanted);
    fcntl(socket, F_SETFL, flags);
    bool waits = result == -EINPROGRESS && !(flags & O_NONBLOCK);
    return waits ? direct_connect(call, socket, address, size) : result;
}

long routes_bind(int socket, const struct sockaddr *address, socklen_t size) {
    struct endpoint wanted;
    routes_prepare();
    if (!endpoint_read(&wanted, address, size) || wanted.port == 0 ||
        wanted.port >= IPPORT_RESERVED)
        return CALL_CONTINUE;
    int type = 0;
    getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    if (type == SOCK_DGRAM && resolver_is_at(&wanted))
        return -EADDRINUSE;
    // The resolver has this port on one address.
    if (wanted.port == DNS_PORT)
        setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    long result = call_result(powers_raise() < 0 ? -1 : bind(socket, address, size));
    powers_lower();
    return result;
}
