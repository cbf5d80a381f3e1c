// A file in the project may have other names that a command must not write: uv, pnpm and conda link
// what they install to their caches, and so to every other project that has it.
#pragma once

#include "broker/entry.h"

#include <stdbool.h>

// Whether a file has no other name than the one that it was opened by. Hold the guard's lock from
// before that open, or the one name that is left may be another.
bool hard_links_are_none(int file);

// Call it before `entry->twin`, a file that the guard has admitted, is written. Unless all its
// names may be written, a copy of at most `kept` bytes takes this one, and becomes the twin.
// Returns 0 if the call may go on, and otherwise what it comes to.
long hard_links_admit(struct entry *entry, off_t kept);
