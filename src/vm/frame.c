#include "vm/frame.h"

#include <errno.h>
#include <sys/socket.h>

int frame_send(int connection, enum frame_kind kind, int value, const void *payload, size_t size) {
    struct frame_header header = {.kind = kind, .value = value, .size = (uint32_t)size};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)payload, size}};
    struct msghdr message = {.msg_iov = parts, .msg_iovlen = 2};
    return sendmsg(connection, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

int frame_receive(int connection, struct frame *frame) {
    ssize_t size = recv(connection, frame, sizeof *frame, MSG_TRUNC);
    // A peer that closed with frames unread may still have left its last words.
    if (size < 0 && errno == ECONNRESET)
        size = recv(connection, frame, sizeof *frame, MSG_TRUNC);
    if (size >= (ssize_t)sizeof frame->header && size <= (ssize_t)sizeof *frame &&
        (size_t)size - sizeof frame->header == frame->header.size)
        return 0;
    errno = ECONNRESET;
    return -1;
}
