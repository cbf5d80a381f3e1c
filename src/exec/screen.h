// Shows a command's output on the user's terminal. One that takes no more, as after Ctrl-S, holds
// the command up, and not the event loop.
#pragma once

#include "exec/watch.h"

#include <stdbool.h>

struct screen {
    int fd;             // borrowed, or that of `watch`
    struct watch watch; // ready when it takes output again
    char *bytes;
    size_t start, size; // the part of `bytes` that is still to be shown
};

// `ready` should call screen_catch_up. Without memory, it fails.
int screen_open(struct screen *self, uv_loop_t *loop, void (*ready)(void *), void *owner);

// Fills `bytes` by one read, and returns as that did. Nothing may be left over.
ssize_t screen_read(struct screen *self, int master);

// Whether what has been read is too much for the terminal to go through line by line.
bool screen_has_flood(const struct screen *self);

// Whether it has a newline that must stay one.
bool screen_has_bare_newline(const struct screen *self);

// Shows what has been read, as far as there is room.
void screen_show(struct screen *self);

// Shows what is left over, and waits for room as `poll` would. Returns whether all is shown.
bool screen_catch_up(struct screen *self, int patience_ms);

void screen_close(struct screen *self);
