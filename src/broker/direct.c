#include "broker/direct.h"

#include "broker/powers.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static const struct call *served;

static void end_if_caller_has(int signal) {
    if (!call_is_waiting(served)) // NOLINT(bugprone-signal-handler,cert-sig30-c): one ioctl.
        _exit(0);
}

// A killed caller's connect would go on waiting, and reach the server when that has room again.
static void end_with_caller(const struct call *call) {
    enum { CHECK_US = 100 * 1000 };
    struct timeval every = {.tv_usec = CHECK_US};
    served = call;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = end_if_caller_has, .sa_flags = SA_RESTART},
              NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){every, every}, NULL);
}

_Noreturn void direct_connect_and_finish(const struct call *call, int socket,
                                         const struct sockaddr *address, socklen_t size) {
    struct timeval limit = {0};
    getsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, &(socklen_t){sizeof limit});
    // A wait with a limit ends by itself, and the kernel would not restart it after a signal.
    if (!timerisset(&limit))
        end_with_caller(call);
    long result = call_result(connect(socket, address, size));
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    // The try before this one was the broker's, not the caller's.
    powers_finish(call, result == -EALREADY ? -EINPROGRESS : result);
}

long direct_connect(struct call *call, int socket, const struct sockaddr *address, socklen_t size) {
    int type = 0;
    getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type});
    // That never waits, and another thread's `recv` would see the flag below.
    if (type == SOCK_DGRAM)
        return call_result(connect(socket, address, size));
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
        direct_connect_and_finish(call, socket, address, size);
    return result;
}
