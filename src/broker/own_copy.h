// Parts a file from its other names.
#pragma once

#include "broker/entry.h"

#include <sys/stat.h>

// Gives the name of `entry->twin` to a copy of at most `kept` bytes, which becomes the twin. Fails
// with ENTRY_CHANGED unless the file is still as in `info`.
int own_copy_put(struct entry *entry, const struct stat *info, off_t kept);
