// pcsh's ends of the pipes that feed a command and capture its output.
#pragma once

#include "exec/watch.h"

#include <stddef.h>

struct capture {
    struct watch watch;
    char *kept; // the first `limit` bytes
    size_t size, limit;
    uint64_t total;
    void (*on_chunk)(struct capture *capture, const char *bytes, size_t size); // optional
    void *owner;
};

struct feed {
    struct watch watch;
    int reader; // held open, so that a command that stops reading raises no SIGPIPE here
    char *bytes;
    size_t size, sent;
};

// Returns the end for the command, which the caller owns.
int capture_open(struct capture *capture, uv_loop_t *loop);

// Takes in what is left, and closes the pipe. What was kept stays.
void capture_finish(struct capture *capture);

void capture_close(struct capture *capture);

// Copies `bytes`. Returns the end for the command, which the caller owns.
int feed_open(struct feed *feed, uv_loop_t *loop, const char *bytes, size_t size);

void feed_close(struct feed *feed);
