#include "net/pairs.h"

#include "exec/fd.h"
#include "net/flow.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/queue.h>

enum { INSIDE, OUTSIDE };
enum { MAX_EVENTS = 64, WRITER_PATIENCE_MS = 30 * 1000, READER_PATIENCE_MS = 10 * 60 * 1000 };
enum { OUTSIDE_PROBE_SECONDS = 30, INSIDE_PROBE_SECONDS = 5 };

struct side {
    struct flow flow; // of what this side sends
    struct pair *pair;
    bool done;   // whether that flow is over
    bool lost;   // whether this side has reset the connection
    bool ended;  // whether its FIN has been passed on
    bool drains; // whether its own reset waits for its socket to send what it holds
};

struct pair {
    struct side sides[2];
    bool closed;
    bool kept_alive;
    LIST_ENTRY(pair) list;
};

static LIST_HEAD(, pair) open_pairs, closed_pairs;
static int events = -1;

int pairs_set_up(void) {
    if (events < 0 && flow_set_up() == 0)
        events = epoll_create1(EPOLL_CLOEXEC);
    return events;
}

static void set_resets_on_close(int socket, bool resets) {
    setsockopt(socket, SOL_SOCKET, SO_LINGER, &(struct linger){resets, 0}, sizeof(struct linger));
}

static void keep_alive(int socket, int seconds) {
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &seconds, sizeof seconds);
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &seconds, sizeof seconds);
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
}

// Its memory is freed later, since events for it may be in hand.
static void close_pair(struct pair *pair, bool gracefully) {
    for (struct side *side = pair->sides; side < pair->sides + 2; side++) {
        // A client that has closed is owed what the kernel would do for it: send lost packets
        // again.
        if (gracefully || (side == &pair->sides[OUTSIDE] && pair->sides[INSIDE].ended))
            set_resets_on_close(side->flow.from, false);
        flow_release(&side->flow);
        fd_close(&side->flow.from);
    }
    pair->closed = true;
    LIST_REMOVE(pair, list);
    LIST_INSERT_HEAD(&closed_pairs, pair, list);
}

// Also reports what is ready now, as if it were new.
static int watch(struct side *side, int operation) {
    struct epoll_event wanted = {EPOLLIN | EPOLLPRI | EPOLLOUT | EPOLLET, {.ptr = side}};
    return epoll_ctl(events, operation, side->flow.from, &wanted);
}

static struct side *other(struct side *side) {
    return side == side->pair->sides ? side + 1 : side - 1;
}

// For a socket that has been reset and read to its end: whether a FIN came first. Its error can't
// tell, since any write may have taken that. After a FIN, TCP_INQ claims that a byte is left.
static bool had_ended(int socket) {
    char byte;
    int left = 0;
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof left)];
    } control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){&byte, 1},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    setsockopt(socket, IPPROTO_TCP, TCP_INQ, &(int){1}, sizeof(int));
    if (recvmsg(socket, &message, 0) == 0 && control.header.cmsg_type == TCP_CM_INQ)
        memcpy(&left, control.bytes + CMSG_LEN(0), sizeof left);
    return left > 0;
}

static void advance(struct side *side, bool urgently) {
    if (side->done)
        return;
    enum flow_state state = (urgently ? flow_advance_urgently : flow_advance)(&side->flow);
    side->done = state != FLOW_WAITING && state != FLOW_BUSY;
    side->lost |= state == FLOW_SOURCE_LOST;
    if (state == FLOW_BUSY) {
        watch(side, EPOLL_CTL_MOD);
        watch(other(side), EPOLL_CTL_MOD);
    } else if (state == FLOW_ENDED && (!side->lost || had_ended(side->flow.from))) {
        shutdown(side->flow.to, SHUT_WR);
        side->ended = true;
        // Only a probe tells a close from a half-close, while the other side sends nothing.
        if (side == &side->pair->sides[INSIDE] && !other(side)->done)
            keep_alive(side->flow.from, INSIDE_PROBE_SECONDS);
    } else if (state == FLOW_SINK_LOST) {
        other(side)->lost = true;
        watch(other(side), EPOLL_CTL_MOD);
    }
}

// What a side sent before its reset is delivered first: it may be a whole download, or a server's
// reason for refusing. Only a reader that takes nothing for long is given up on.
static bool is_time_to_reset(struct side *side) {
    struct side *peer = other(side);
    int socket = peer->flow.from;
    int unsent = 0;
    if (!side->lost || peer->lost)
        return side->lost;
    if (side->done && (ioctl(socket, SIOCOUTQNSD, &unsent) < 0 || unsent == 0))
        return true;
    // A reader may only have paused, as in a pager, but a writer may be stuck until it is told.
    int patience = peer->flow.held ? WRITER_PATIENCE_MS : READER_PATIENCE_MS;
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience, sizeof patience);
    if (side->done && !peer->drains) {
        // The socket now counts as writable only once it has sent everything.
        peer->drains = true;
        setsockopt(socket, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){1}, sizeof(int));
        watch(peer, EPOLL_CTL_MOD);
    }
    return false;
}

static void handle(struct side *side, uint32_t happened) {
    struct side *peer = other(side);
    side->lost |= (happened & EPOLLERR) != 0;
    if (happened & ~EPOLLOUT)
        advance(side, happened & EPOLLPRI);
    if (happened & EPOLLOUT && peer->flow.held)
        advance(peer, false);
    // The client's own keep-alives get no further than the sandbox's loopback. Ours are set here,
    // so that the bytes that were waiting go first.
    if (side == &side->pair->sides[OUTSIDE] && !side->pair->kept_alive) {
        side->pair->kept_alive = true;
        keep_alive(side->flow.from, OUTSIDE_PROBE_SECONDS);
    }
    if (is_time_to_reset(side) || is_time_to_reset(peer))
        close_pair(side->pair, false);
    else if (side->done && peer->done && !side->lost && !peer->lost)
        close_pair(side->pair, true);
}

int pairs_add(int inside, int outside) {
    struct pair *pair = calloc(1, sizeof *pair);
    if (!pair) {
        fd_close(&inside);
        fd_close(&outside);
        return -1;
    }
    pair->sides[INSIDE] = (struct side){{.from = inside, .to = outside}, .pair = pair};
    pair->sides[OUTSIDE] = (struct side){{.from = outside, .to = inside}, .pair = pair};
    LIST_INSERT_HEAD(&open_pairs, pair, list);
    for (struct side *side = pair->sides; side < pair->sides + 2; side++) {
        // If this process dies, neither end must take what it has got for the whole.
        set_resets_on_close(side->flow.from, true);
        // The sender has already chosen how to cut its writes.
        setsockopt(side->flow.from, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        if (watch(side, EPOLL_CTL_ADD) < 0) {
            close_pair(pair, false);
            return -1;
        }
    }
    return 0;
}

void pairs_advance(void) {
    struct epoll_event ready[MAX_EVENTS];
    int count = epoll_wait(events, ready, MAX_EVENTS, 0);
    for (int i = 0; i < count; i++) {
        struct side *side = ready[i].data.ptr;
        if (!side->pair->closed)
            handle(side, ready[i].events);
    }
    for (struct pair *pair = LIST_FIRST(&closed_pairs), *next; pair; pair = next) {
        next = LIST_NEXT(pair, list);
        free(pair);
    }
    LIST_INIT(&closed_pairs);
}

size_t pairs_wind_down(uint64_t *progress) {
    size_t left = 0;
    *progress = flow_total();
    for (struct pair *pair = LIST_FIRST(&open_pairs), *next; pair; pair = next) {
        next = LIST_NEXT(pair, list);
        if (pair->sides[INSIDE].done && !pair->sides[INSIDE].lost) {
            close_pair(pair, true);
            continue;
        }
        // A full socket takes no more until a third of it has drained, which can be megabytes.
        int queued = 0;
        ioctl(pair->sides[OUTSIDE].flow.from, SIOCOUTQ, &queued);
        *progress -= (uint64_t)queued;
        left++;
    }
    return left;
}
