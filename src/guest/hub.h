// Carries the frames of many connections over one line, to the hub at its other end.
#pragma once

#include "vm/frame.h"

#include <poll.h>

enum { HUB_MAX_RUNS = 512 };

struct hub {
    int line;             // must not block
    int (*on_open)(void); // gives a connection for a run that the other hub opened; may be NULL
    bool ready;           // whether the other hub has said so
    bool stopping;        // likewise
    bool cuts_runs_short; // whether a run that ends is said to have lost its guest
    enum frame_kind owed; // to the other hub, or 0
    struct hub_run {
        uint32_t number;
        int connection;
        enum { HUB_NEW, HUB_OPEN, HUB_CLOSED } state; // what the other hub has yet to hear
    } runs[HUB_MAX_RUNS];
    size_t count;
    uint32_t last_number;
    struct frame in, out;
    size_t in_size, out_size, out_sent;
};

// Takes over a connection as a new run. There must be room.
void hub_add(struct hub *hub, int connection);

// Waits for its own descriptors and for the caller's two, and moves what it can. Fails once the
// line has ended, or has carried what is no frame.
int hub_turn(struct hub *hub, struct pollfd others[2], int timeout_ms);
