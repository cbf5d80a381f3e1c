#include "exec/channel.h"

#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

union fd_space {
    struct cmsghdr align;
    char bytes[CMSG_SPACE(sizeof(int) * MESSAGE_MAX_FDS)];
};

static volatile sig_atomic_t is_sending;

static void skip_sent(struct msghdr *packet, size_t sent) {
    while (packet->msg_iovlen > 0 && sent >= packet->msg_iov->iov_len) {
        sent -= packet->msg_iov->iov_len;
        packet->msg_iov++;
        packet->msg_iovlen--;
    }
    if (packet->msg_iovlen > 0) {
        packet->msg_iov->iov_base = (char *)packet->msg_iov->iov_base + sent;
        packet->msg_iov->iov_len -= sent;
    }
    packet->msg_control = NULL;
    packet->msg_controllen = 0;
}

// The other end must not take a later message without this one, or wait for it. One with more
// descriptors than may be on their way is refused whole, and its sender deals with that.
static int hang_up(int channel) {
    int error = errno;
    if (error != ETOOMANYREFS)
        shutdown(channel, SHUT_WR);
    errno = error;
    return -1;
}

static int send_whole(int channel, const struct message *message) {
    struct message_header header = message->header;
    struct iovec parts[] = {{&header, sizeof header}, {message->payload, header.size}};
    struct msghdr packet = {.msg_iov = parts, .msg_iovlen = 2};
    union fd_space space = {0};
    if (message->fd_count > 0) {
        size_t size = sizeof(int) * (size_t)message->fd_count;
        packet.msg_control = space.bytes;
        packet.msg_controllen = CMSG_SPACE(size);
        space.align.cmsg_level = SOL_SOCKET;
        space.align.cmsg_type = SCM_RIGHTS;
        space.align.cmsg_len = CMSG_LEN(size);
        memcpy(space.bytes + CMSG_LEN(0), message->fds, size);
    }
    while (packet.msg_iovlen > 0) {
        ssize_t sent = sendmsg(channel, &packet, MSG_NOSIGNAL);
        if (sent >= 0)
            skip_sent(&packet, (size_t)sent);
        else if (errno != EINTR)
            return hang_up(channel);
    }
    return 0;
}

int channel_send(int channel, const struct message *message) {
    is_sending = true;
    int result = send_whole(channel, message);
    is_sending = false;
    return result;
}

void channel_interject(int channel, enum message_kind kind, int value) {
    if (!is_sending)
        send_whole(channel, &(struct message){.header = {.kind = kind, .value = value}});
}

bool channel_has_room(int channel) {
    return poll(&(struct pollfd){.fd = channel, .events = POLLOUT}, 1, 0) != 0;
}

int channel_tell(int channel, enum message_kind kind, int value, int detail) {
    return channel_send(channel, &(struct message){.header = {kind, value, detail, 0}});
}

static int receive_header(int channel, struct message *message) {
    union fd_space space = {0};
    struct iovec part = {&message->header, sizeof message->header};
    struct msghdr packet = {
        .msg_iov = &part, .msg_iovlen = 1, .msg_control = &space, .msg_controllen = sizeof space};
    ssize_t got;
    do
        got = recvmsg(channel, &packet, 0);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return -1;
    if (CMSG_FIRSTHDR(&packet) && space.align.cmsg_type == SCM_RIGHTS) {
        const char *fds = space.bytes + CMSG_LEN(0);
        for (; fds < space.bytes + space.align.cmsg_len; fds += sizeof(int)) {
            int fd;
            memcpy(&fd, fds, sizeof fd);
            fcntl(fd, F_SETFD, FD_CLOEXEC);
            if (message->fd_count < MESSAGE_MAX_FDS)
                message->fds[message->fd_count++] = fd;
            else
                fd_close(&fd);
        }
    }
    return fd_read_all(channel, (char *)&message->header + got, part.iov_len - (size_t)got);
}

static int receive_payload(int channel, struct message *message) {
    size_t size = message->header.size;
    if (size > MESSAGE_MAX_PAYLOAD) {
        errno = E2BIG;
        return -1;
    }
    message->payload = calloc(size + 1, 1);
    return message->payload ? fd_read_all(channel, message->payload, size) : -1;
}

int channel_receive(int channel, struct message *message) {
    *message = (struct message){0};
    if (receive_header(channel, message) == 0 && receive_payload(channel, message) == 0)
        return 0;
    channel_release(message);
    return -1;
}

bool channel_announces_end(int channel) {
    enum { QUEUE_BYTES = 64 << 10 };
    static char queued[QUEUE_BYTES];
    struct pollfd peer = {.fd = channel};
    bool ends = poll(&peer, 1, 0) > 0;
    ssize_t size = recv(channel, queued, sizeof queued, MSG_PEEK | MSG_DONTWAIT);
    struct message_header next;
    for (ssize_t at = 0; !ends && size - at >= (ssize_t)sizeof next;) {
        memcpy(&next, queued + at, sizeof next);
        ends = next.kind == MESSAGE_END || (next.kind == MESSAGE_SIGNAL && next.value == SIGINT);
        at += (ssize_t)(sizeof next + next.size);
    }
    return ends;
}

void channel_release(struct message *message) {
    free(message->payload);
    message->payload = NULL;
    while (message->fd_count > 0)
        fd_close(&message->fds[--message->fd_count]);
}
