// A mount point that pcsh made can outlast its mount. The sticky bit marks it, and the covers of
// hidden paths, as standing in for something of the host's.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

enum { PLACEHOLDER_FOLDER = S_IFDIR | S_ISVTX | 0755, PLACEHOLDER_FILE = S_IFREG | S_ISVTX | 0644 };

bool placeholder_matches(const struct stat *info);

// Whether it is a placeholder, and what it stands in for is now of another type: that of `mode`.
bool placeholder_is_outdated(const struct stat *info, mode_t mode);

// Removes NAME if it is outdated, with the placeholders in it. What a command wrote there stays,
// and so does the way to it.
void placeholder_clear(int folder, const char *name, mode_t mode);

// Whether something of `mode`'s type can be mounted on it.
bool placeholder_fits(const struct stat *info, mode_t mode);

// Frees NAME unless it fits. A placeholder is removed, and all else becomes NAME.~N~.
void placeholder_make_way(int folder, const char *name, mode_t mode);
