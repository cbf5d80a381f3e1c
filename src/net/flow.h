// One direction of a relayed connection.
//
// Bytes go from socket to socket through one pipe that all flows share. What a slow reader leaves
// there is copied out and held, and the flow takes in no more until that is delivered.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Zeroed but for the sockets, which it borrows, a flow is ready.
struct flow {
    int from, to;
    char *held;
    size_t held_size, held_sent;
    bool copies; // splice stops for good at urgent data, so after that the flow reads and writes
};

enum flow_state {
    FLOW_WAITING,     // for one of its sockets
    FLOW_BUSY,        // it has had its turn, and there may be more
    FLOW_ENDED,       // all has been passed on, and no more will come
    FLOW_SOURCE_LOST, // the same, but by a reset or an error
    FLOW_SINK_LOST,
};

// Once, before any flow advances.
int flow_set_up(void);

enum flow_state flow_advance(struct flow *flow);

// The same, for when `from` has urgent data.
enum flow_state flow_advance_urgently(struct flow *flow);

void flow_release(struct flow *flow);

// How many bytes all flows have delivered.
uint64_t flow_total(void);
