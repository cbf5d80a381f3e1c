// Parts a file from its other names.
#pragma once

#include "broker/entry.h"

#include <sys/stat.h>

// Gives the name of `entry->twin` to a copy with the size, owner, mode and times of `info`, which
// becomes the twin.
int own_copy_put(struct entry *entry, const struct stat *info);
