#include "exec/screen.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

enum { CHUNK = 16 << 10, FLOOD = 256 };

// Afresh, since the shell would notice if its own descriptor no longer blocked. After `su` that is
// refused, and writes block.
int screen_open(struct screen *self, uv_loop_t *loop, void (*ready)(void *), void *owner) {
    const char *name = ttyname(self->fd);
    int own = name ? open(name, O_WRONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC) : -1;
    if (own >= 0 && watch_open(&self->watch, loop, own, ready, owner) == 0)
        self->fd = own;
    self->bytes = malloc(CHUNK);
    return self->bytes ? 0 : -1;
}

// Unless it is raw, the user's terminal turns \n into \r\n, as the command's has done already.
static size_t drop_spare_returns(int screen, char *bytes, size_t size) {
    struct termios modes;
    if (tcgetattr(screen, &modes) < 0 || !(modes.c_oflag & OPOST) || !(modes.c_oflag & ONLCR))
        return size;
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        while (bytes[i] == '\n' && kept > 0 && bytes[kept - 1] == '\r')
            kept--;
        bytes[kept++] = bytes[i];
    }
    return kept;
}

ssize_t screen_read(struct screen *self, int master) {
    ssize_t got = read(master, self->bytes, CHUNK);
    self->start = 0;
    self->size = got > 0 ? (size_t)got : 0;
    return got;
}

bool screen_has_flood(const struct screen *self) {
    return self->size >= FLOOD;
}

bool screen_has_bare_newline(const struct screen *self) {
    for (size_t i = 0; i < self->size; i++)
        if (self->bytes[i] == '\n' && (i == 0 || self->bytes[i - 1] != '\r'))
            return true;
    return false;
}

void screen_show(struct screen *self) {
    self->size = drop_spare_returns(self->fd, self->bytes, self->size);
    screen_catch_up(self, self->watch.handle ? 0 : -1);
}

bool screen_catch_up(struct screen *self, int patience_ms) {
    while (self->size > 0) {
        ssize_t written = write(self->fd, self->bytes + self->start, self->size);
        if (written >= 0) {
            self->start += (size_t)written;
            self->size -= (size_t)written;
        } else if (errno != EAGAIN && errno != EINTR) {
            self->size = 0;
        } else if (patience_ms == 0 ||
                   poll(&(struct pollfd){.fd = self->fd, .events = POLLOUT}, 1, patience_ms) == 0) {
            return false;
        }
    }
    return true;
}

void screen_close(struct screen *self) {
    watch_close(&self->watch);
    free(self->bytes);
    *self = (struct screen){.fd = -1};
}
