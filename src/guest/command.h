// Starts the command that a request describes.
#pragma once

#include "vm/frame.h"

#include <sys/types.h>

struct command {
    pid_t pid;
    int streams[STREAM_COUNT]; // this side's ends, which don't block, or -1
};

// Takes the request from the connection. If the command can't start, says so there and exits.
struct command command_start(int connection);
