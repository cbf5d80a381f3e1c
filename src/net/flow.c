#include "net/flow.h"

#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    CHUNK = 512 << 10,
    // Once this much is held in all, flows take small chunks, so that each can add little more.
    HELD_BUDGET = 4 << 20,
    SMALL_CHUNK = 8 << 10,
    CHUNKS_PER_TURN = 16,
};

static int through[2];
static size_t held_in_all;
static uint64_t delivered;

int flow_set_up(void) {
    if (pipe2(through, O_CLOEXEC | O_NONBLOCK) < 0)
        return -1;
    fcntl(through[1], F_SETPIPE_SZ, CHUNK);
    // splice has no MSG_NOSIGNAL.
    signal(SIGPIPE, SIG_IGN);
    return 0;
}

uint64_t flow_total(void) {
    return delivered;
}

void flow_release(struct flow *flow) {
    held_in_all -= flow->held_size;
    free(flow->held);
    flow->held = NULL;
    flow->held_size = flow->held_sent = 0;
}

// The pipe must be left empty whatever happens, or the next flow would deliver these bytes.
static void hold(struct flow *flow, size_t size) {
    flow->held = malloc(size);
    if (!flow->held || fd_read_all(through[0], flow->held, size) < 0)
        abort();
    flow->held_size = size;
    held_in_all += size;
}

static enum flow_state deliver_held(struct flow *flow) {
    while (flow->held_sent < flow->held_size) {
        ssize_t sent =
            write(flow->to, flow->held + flow->held_sent, flow->held_size - flow->held_sent);
        if (sent < 0)
            return errno == EAGAIN ? FLOW_WAITING : FLOW_SINK_LOST;
        flow->held_sent += (size_t)sent;
        delivered += (size_t)sent;
    }
    flow_release(flow);
    return FLOW_BUSY;
}

static ssize_t take_in(const struct flow *flow) {
    size_t chunk = held_in_all < HELD_BUDGET ? CHUNK : SMALL_CHUNK;
    ssize_t got =
        flow->copies ? 0 : splice(flow->from, NULL, through[1], NULL, chunk, SPLICE_F_NONBLOCK);
    if (got != 0)
        return got;
    // Once the end has arrived, `splice` also gives 0 at urgent data, with more behind it.
    char bytes[PIPE_BUF];
    got = read(flow->from, bytes, sizeof bytes);
    return got > 0 ? write(through[1], bytes, (size_t)got) : got;
}

static enum flow_state move_chunk(struct flow *flow) {
    ssize_t got = take_in(flow);
    if (got <= 0)
        return got == 0 ? FLOW_ENDED : errno == EAGAIN ? FLOW_WAITING : FLOW_SOURCE_LOST;
    ssize_t sent = splice(through[0], NULL, flow->to, NULL, (size_t)got, SPLICE_F_NONBLOCK);
    bool lost = sent < 0 && errno != EAGAIN;
    sent = sent < 0 ? 0 : sent;
    delivered += (size_t)sent;
    if (sent < got)
        hold(flow, (size_t)(got - sent));
    return lost ? FLOW_SINK_LOST : FLOW_BUSY;
}

enum flow_state flow_advance(struct flow *flow) {
    enum flow_state state = FLOW_BUSY;
    for (int i = 0; i < CHUNKS_PER_TURN && state == FLOW_BUSY; i++)
        state = flow->held ? deliver_held(flow) : move_chunk(flow);
    return state;
}

enum flow_state flow_advance_urgently(struct flow *flow) {
    char urgent;
    bool has_urgent = recv(flow->from, &urgent, 1, MSG_OOB) == 1;
    flow->copies = true;
    enum flow_state state = flow_advance(flow);
    if (has_urgent)
        send(flow->to, &urgent, 1, MSG_OOB);
    return state;
}
