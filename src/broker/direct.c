#include "broker/direct.h"

#include "broker/powers.h"

#include <errno.h>
#include <poll.h>

long direct_connect(struct call *call, int socket, const struct sockaddr *address, socklen_t size) {
    int flags = fcntl(socket, F_GETFL);
    // On loopback a connection is made at once, unless the listener's queue is full.
    fcntl(socket, F_SETFL, flags | O_NONBLOCK);
    long result = call_result(connect(socket, address, size));
    bool waits = !(flags & O_NONBLOCK) && (result == -EINPROGRESS || result == -EALREADY);
    if (waits && poll(&(struct pollfd){.fd = socket, .events = POLLOUT}, 1, 0) > 0) {
        result = call_result(connect(socket, address, size));
        waits = false;
    }
    fcntl(socket, F_SETFL, flags);
    if (waits && (result = powers_fork(call)) == 0)
        powers_finish(call, call_result(connect(socket, address, size)));
    return result;
}
