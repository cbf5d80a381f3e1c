#include "exec/pipes.h"

#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CHUNK = 64 << 10 };

static void keep(struct capture *capture, const char *bytes, size_t size) {
    size_t room = capture->limit - capture->size;
    size_t part = size < room ? size : room;
    char *grown = part ? realloc(capture->kept, capture->size + part) : NULL;
    if (grown) {
        memcpy(grown + capture->size, bytes, part);
        capture->kept = grown;
        capture->size += part;
    } else {
        // Nothing may be kept after a gap.
        capture->limit = capture->size;
    }
    capture->total += size;
}

static size_t take_chunk(struct capture *capture) {
    char bytes[CHUNK];
    ssize_t got = read(capture->watch.fd, bytes, sizeof bytes);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        watch_close(&capture->watch);
    if (got <= 0)
        return 0;
    keep(capture, bytes, (size_t)got);
    if (capture->on_chunk)
        capture->on_chunk(capture, bytes, (size_t)got);
    return (size_t)got;
}

static void on_readable(void *capture) {
    take_chunk(capture);
}

int capture_open(struct capture *capture, uv_loop_t *loop) {
    int ends[2];
    if (fd_pipe(ends) < 0)
        return -1;
    SCOPED_FD int writer = ends[1];
    fd_set_nonblocking(ends[0]);
    if (watch_open(&capture->watch, loop, ends[0], on_readable, capture) < 0)
        return -1;
    watch_for(&capture->watch, UV_READABLE);
    return fd_take(&writer);
}

void capture_finish(struct capture *capture) {
    uint64_t end = capture->total + (capture->watch.handle ? fd_available(capture->watch.fd) : 0);
    while (capture->total < end && capture->watch.handle && take_chunk(capture) > 0)
        continue;
    watch_close(&capture->watch);
}

void capture_close(struct capture *capture) {
    watch_close(&capture->watch);
    free(capture->kept);
    capture->kept = NULL;
    capture->size = 0;
}

static void on_writable(void *owner) {
    struct feed *feed = owner;
    ssize_t sent = write(feed->watch.fd, feed->bytes + feed->sent, feed->size - feed->sent);
    if (sent > 0)
        feed->sent += (size_t)sent;
    if (feed->sent == feed->size || (sent < 0 && errno != EAGAIN && errno != EINTR))
        feed_close(feed);
}

int feed_open(struct feed *feed, uv_loop_t *loop, const char *bytes, size_t size) {
    int ends[2];
    if (fd_pipe(ends) < 0)
        return -1;
    SCOPED_FD int reader = ends[0];
    fd_set_nonblocking(ends[1]);
    if (watch_open(&feed->watch, loop, ends[1], on_writable, feed) < 0)
        return -1;
    feed->reader = fcntl(reader, F_DUPFD_CLOEXEC, 0);
    feed->bytes = malloc(size + 1);
    if (feed->reader < 0 || !feed->bytes)
        return -1;
    memcpy(feed->bytes, bytes, size);
    feed->size = size;
    watch_for(&feed->watch, UV_WRITABLE);
    return fd_take(&reader);
}

void feed_close(struct feed *feed) {
    if (!feed->watch.handle)
        return;
    watch_close(&feed->watch);
    fd_close(&feed->reader);
    free(feed->bytes);
    feed->bytes = NULL;
}
