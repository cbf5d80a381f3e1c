// Waits on a descriptor in the event loop.
#pragma once

#include <uv.h>

// Zeroed, a watch is closed.
struct watch {
    uv_poll_t *handle;
    int fd;
    int events;
    void (*ready)(void *owner);
    void *owner;
};

// Takes over `fd`, also on failure, and leaves its blocking mode as it is.
int watch_open(struct watch *watch, uv_loop_t *loop, int fd, void (*ready)(void *), void *owner);

// Waits for UV_READABLE or UV_WRITABLE, or for nothing with 0.
void watch_for(struct watch *watch, int events);

// Closes the descriptor too. The watch's memory can be freed at once.
void watch_close(struct watch *watch);

// Closes a libuv handle that came from malloc, and frees it when the loop lets go.
void watch_dispose_handle(void *handle);
