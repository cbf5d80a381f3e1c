// A pump stands between a command and the pipe or socket that takes its output.
//
// It lets the reader see the end of the output when the command exits, while a background child
// can go on writing: what comes later is dropped. It never blocks.
#pragma once

#include <poll.h>
#include <stdbool.h>
#include <stddef.h>

struct pump {
    int from, to; // owned; -1 once closed
    bool to_socket;
    bool widened, may_rest;
    bool resting; // lets bulk output gather: wait only briefly, and then clear this
    bool exited;  // whether the command has, so that only background children write
    bool finishing;
    size_t moved_in_bulk;
    size_t due;         // bytes in `from` that are known and still to be moved
    char *held;         // read from `from`, and not yet taken by `to`
    size_t start, size; // the part of `held` that is left
};

// Takes over *stream, and puts the end that the command writes to in its place.
int pump_open(struct pump *pump, int *stream, bool to_socket);

// What the pump waits for. Its descriptor is -1 when that is nothing.
struct pollfd pump_interest(const struct pump *pump);

// Call when what pump_interest named is ready.
void pump_advance(struct pump *pump);

// What tells that the reader has gone. Call pump_break when it is ready.
struct pollfd pump_reader(const struct pump *pump);

// Passes the reader's end on: the command gets SIGPIPE, and sees it in `poll`.
void pump_break(struct pump *pump);

// Delivers what has been written so far, and then closes the reader's end.
void pump_finish(struct pump *pump);

// Closes the reader's end now.
void pump_abandon(struct pump *pump);
