#include "exec/watch.h"

#include "exec/fd.h"

#include <fcntl.h>
#include <stdlib.h>

int watch_open(struct watch *watch, uv_loop_t *loop, int fd, void (*ready)(void *), void *owner) {
    int flags = fcntl(fd, F_GETFL);
    uv_poll_t *handle = malloc(sizeof *handle);
    if (!handle || uv_poll_init(loop, handle, fd) < 0) {
        free(handle);
        fd_close(&fd);
        return -1;
    }
    // libuv turns blocking off, which a terminal's other users would notice.
    fcntl(fd, F_SETFL, flags);
    handle->data = watch;
    *watch = (struct watch){handle, fd, 0, ready, owner};
    return 0;
}

static void on_ready(uv_poll_t *handle, int status, int events) {
    struct watch *watch = handle->data;
    // libuv stops at an error, though what was sent before it can still be read.
    if (status < 0)
        watch_for(watch, watch->events);
    watch->ready(watch->owner);
}

void watch_for(struct watch *watch, int events) {
    watch->events = events;
    if (watch->handle)
        uv_poll_start(watch->handle, events, on_ready);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

void watch_dispose_handle(void *handle) {
    if (handle)
        uv_close(handle, free_handle);
}

void watch_close(struct watch *watch) {
    if (!watch->handle)
        return;
    watch_dispose_handle(watch->handle);
    fd_close(&watch->fd);
    watch->handle = NULL;
}
