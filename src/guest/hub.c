#include "guest/hub.h"

#include "exec/fd.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum { HEADER = sizeof(struct frame_header) };

void hub_add(struct hub *hub, int connection) {
    hub->runs[hub->count++] = (struct hub_run){++hub->last_number, connection, HUB_NEW};
}

static void queue(struct hub *hub, uint32_t run, enum frame_kind kind) {
    hub->out.header = (struct frame_header){.run = run, .kind = kind};
    hub->out_size = HEADER;
}

static void drop(struct hub_run *run) {
    fd_close(&run->connection);
    run->state = HUB_CLOSED;
}

static void forget(struct hub *hub, struct hub_run *run) {
    fd_close(&run->connection);
    *run = hub->runs[--hub->count];
}

// Returns whether there was room.
static bool pass_on(const struct hub *hub, const struct hub_run *run) {
    return send(run->connection, &hub->in, hub->in_size, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0 ||
           errno != EAGAIN;
}

static void deliver(struct hub *hub) {
    const struct frame_header *header = &hub->in.header;
    struct hub_run *run = hub->runs;
    while (run < hub->runs + hub->count && run->number != header->run)
        run++;
    if (header->kind == FRAME_READY) {
        hub->ready = true;
    } else if (header->kind == FRAME_STOP) {
        hub->stopping = true;
    } else if (run == hub->runs + hub->count) {
        if (header->kind != FRAME_OPEN || !hub->on_open || hub->count == HUB_MAX_RUNS)
            return;
        int connection = hub->on_open();
        hub->runs[hub->count++] =
            (struct hub_run){header->run, connection, connection < 0 ? HUB_CLOSED : HUB_OPEN};
    } else if (header->kind == FRAME_CLOSE) {
        // A connection that ends without it has lost the whole guest.
        pass_on(hub, run);
        forget(hub, run);
    } else if ((header->kind == FRAME_EXITED && hub->cuts_runs_short) || !pass_on(hub, run)) {
        // Only a sender that doesn't wait for FRAME_TAKEN fills a connection.
        drop(run);
    }
}

static int read_line(struct hub *hub) {
    for (;;) {
        size_t wanted = HEADER + (hub->in_size < HEADER ? 0 : (size_t)hub->in.header.size);
        if (wanted > sizeof hub->in) {
            errno = EPROTO;
            return -1;
        }
        if (hub->in_size == wanted) {
            deliver(hub);
            hub->in_size = 0;
            return 0;
        }
        ssize_t size = read(hub->line, (char *)&hub->in + hub->in_size, wanted - hub->in_size);
        if (size <= 0)
            return size < 0 && errno == EAGAIN ? 0 : -1;
        hub->in_size += (size_t)size;
    }
}

static void write_line(struct hub *hub) {
    ssize_t size =
        write(hub->line, (char *)&hub->out + hub->out_sent, hub->out_size - hub->out_sent);
    hub->out_sent += size > 0 ? (size_t)size : 0;
    if (hub->out_sent == hub->out_size)
        hub->out_sent = hub->out_size = 0;
}

// Takes the run's next frame, if it has one, as what goes out.
static void collect(struct hub *hub, struct hub_run *run, bool readable) {
    char byte;
    if (run->state == HUB_NEW && !readable)
        return;
    if (run->state == HUB_NEW && recv(run->connection, &byte, 1, MSG_PEEK) <= 0) {
        // It only asked whether the hub is there.
        forget(hub, run);
    } else if (run->state == HUB_NEW) {
        queue(hub, run->number, FRAME_OPEN);
        run->state = HUB_OPEN;
    } else if (run->state == HUB_OPEN && readable &&
               frame_receive(run->connection, &hub->out) == 0) {
        hub->out.header.run = run->number;
        hub->out_size = HEADER + hub->out.header.size;
    } else if (run->state == HUB_CLOSED || readable) {
        queue(hub, run->number, FRAME_CLOSE);
        forget(hub, run);
    }
}

int hub_turn(struct hub *hub, struct pollfd others[2], int timeout_ms) {
    enum { LINE = 2, RUNS };
    struct pollfd events[RUNS + HUB_MAX_RUNS];
    if (hub->owed && hub->out_size == 0) {
        queue(hub, 0, hub->owed);
        hub->owed = 0;
    }
    bool idle = hub->out_size == 0;
    bool has_news = false;
    size_t watched = idle ? hub->count : 0;
    events[0] = others[0];
    events[1] = others[1];
    events[LINE] = (struct pollfd){hub->line, idle ? POLLIN : POLLIN | POLLOUT, 0};
    for (size_t i = 0; i < watched; i++) {
        events[RUNS + i] = (struct pollfd){hub->runs[i].connection, POLLIN, 0};
        has_news |= hub->runs[i].state == HUB_CLOSED;
    }
    if (poll(events, RUNS + watched, has_news ? 0 : timeout_ms) < 0)
        return errno == EINTR ? 0 : -1;
    others[0] = events[0];
    others[1] = events[1];
    if (!idle)
        write_line(hub);
    // From the end, since the last run takes the place of one that is forgotten.
    for (size_t i = watched; i-- > 0 && hub->out_size == 0;) {
        collect(hub, &hub->runs[i], events[RUNS + i].revents);
        if (hub->out_size > 0)
            write_line(hub);
    }
    return events[LINE].revents & ~POLLOUT ? read_line(hub) : 0;
}
