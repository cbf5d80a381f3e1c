#include "exec/pump.h"

#include "exec/fd.h"
#include "exec/platform.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { CHUNK = 64 << 10, BULK = 32 << 10 };

// Wide pipes count against an allowance that all the user's programs share.
enum { WIDEN_AFTER = 4 << 20 };

int pump_open(struct pump *pump, int *stream, bool to_socket) {
    int ends[2];
    if (fd_pipe(ends) < 0)
        return -1;
    // The command can open the pipe for reading too, and take what was due.
    fd_set_nonblocking(ends[0]);
    *pump = (struct pump){.from = ends[0], .to = *stream, .to_socket = to_socket};
    *stream = ends[1];
    return 0;
}

static bool has_backlog(const struct pump *pump) {
    return pump->to >= 0 && (pump->due > 0 || pump->size > 0);
}

struct pollfd pump_interest(const struct pump *pump) {
    if (has_backlog(pump))
        return (struct pollfd){.fd = pump->to, .events = POLLOUT};
    return (struct pollfd){.fd = pump->resting ? -1 : pump->from, .events = POLLIN};
}

// Another writer can take the room between the poll and the write, so what was read is kept.
static ssize_t copy(struct pump *pump) {
    if (pump->size == 0) {
        if (!pump->held && !(pump->held = malloc(CHUNK)))
            return -1;
        ssize_t got = read(pump->from, pump->held, pump->due < CHUNK ? pump->due : CHUNK);
        if (got < 0)
            return -1;
        pump->start = 0;
        pump->size = (size_t)got;
        pump->due -= pump->size;
    }
    const char *bytes = pump->held + pump->start;
    ssize_t sent = pump->to_socket ? platform_write_socket(pump->to, bytes, pump->size)
                                   : platform_write_pipe(pump->to, bytes, pump->size);
    if (sent > 0) {
        pump->start += (size_t)sent;
        pump->size -= (size_t)sent;
    }
    return sent;
}

static ssize_t move_in_bulk(struct pump *pump) {
    if (!pump->widened && pump->moved_in_bulk >= WIDEN_AFTER) {
        pump->may_rest = platform_widen_pipe(pump->from);
        platform_widen_pipe(pump->to);
        pump->widened = true;
    }
    ssize_t moved = platform_move_pipe(pump->from, pump->to, pump->due);
    // Woken for each write, the pump and the reader would cost the writer a third of its speed.
    pump->resting = pump->may_rest && moved >= BULK && (size_t)moved == pump->due;
    if (moved > 0) {
        pump->due -= (size_t)moved;
        pump->moved_in_bulk += (size_t)moved;
    }
    return moved;
}

static void discard(struct pump *pump) {
    char bytes[PIPE_BUF];
    if (read(pump->from, bytes, sizeof bytes) <= 0)
        fd_close(&pump->from);
}

void pump_advance(struct pump *pump) {
    if (pump->to < 0) {
        discard(pump);
        return;
    }
    bool ended;
    if (has_backlog(pump)) {
        // Moved as they are, a few short lines would fill the pipe's slots. Written, they merge.
        bool is_bulk = !pump->to_socket && pump->size == 0 && pump->due >= PIPE_BUF;
        ssize_t moved = is_bulk ? move_in_bulk(pump) : copy(pump);
        ended = moved < 0 && errno != EAGAIN;
        if (moved <= 0 && fd_available(pump->from) == 0)
            pump->due = 0;
    } else {
        pump->due = fd_available(pump->from);
        ended = pump->due == 0;
    }
    if (ended)
        pump_break(pump);
    else if (pump->finishing && !has_backlog(pump))
        pump_abandon(pump);
}

struct pollfd pump_reader(const struct pump *pump) {
    return (struct pollfd){.fd = pump->exited ? -1 : pump->to};
}

void pump_break(struct pump *pump) {
    if (!pump->exited)
        fd_close(&pump->from);
    pump_abandon(pump);
}

void pump_finish(struct pump *pump) {
    pump->finishing = true;
    pump->due = pump->to < 0 ? 0 : fd_available(pump->from);
    if (!has_backlog(pump))
        pump_abandon(pump);
}

void pump_abandon(struct pump *pump) {
    fd_close(&pump->to);
    free(pump->held);
    pump->held = NULL;
}
