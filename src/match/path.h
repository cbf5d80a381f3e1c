// Compares paths as text.
#pragma once

#include <stdbool.h>
#include <string.h>

// How much of a path within `folder` is the folder's: nothing for the root.
static inline size_t path_prefix_length(const char *folder) {
    return strcmp(folder, "/") == 0 ? 0 : strlen(folder);
}

// As path_within, for a caller that keeps the folder's path_prefix_length.
static inline bool path_has_prefix(const char *path, const char *folder, size_t length) {
    return strncmp(path, folder, length) == 0 && (path[length] == '/' || !path[length]);
}

// Whether `path` is `folder` or lies beneath it.
static inline bool path_within(const char *path, const char *folder) {
    return path_has_prefix(path, folder, path_prefix_length(folder));
}
