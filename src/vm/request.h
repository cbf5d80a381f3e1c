// Asks a guest to run a command on this process's streams.
#pragma once

#include "vm/frame.h"

// Fills in `request` from the streams, and returns the one that is a terminal, or -1.
int request_describe(struct request *request);

// Sends it with the NULL-ended words.
int request_send(int connection, const struct request *request, char **words);
