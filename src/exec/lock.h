// Advisory locks on files. The kernel drops them with their holder, so they can't go stale.
#pragma once

#include <stdbool.h>

// Locks the file or folder at `path` without waiting, and makes a file there if there is nothing.
// Returns the descriptor that holds the lock, or -1 with EWOULDBLOCK if another has it.
int lock_try(const char *path, bool shared);
