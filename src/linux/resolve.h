// Opens paths that an untrusted command may have prepared, or may change meanwhile.
// Each function returns an O_PATH descriptor that the caller owns.
#pragma once

#include <stdbool.h>

// Fails if any part of the path is a symbolic link.
int resolve_exact(int base, const char *path);

// Follows links as if `root` were /.
int resolve_in_root(int root, const char *path);

// As resolve_in_root, but makes what is missing: folders, and at the end a folder or an empty file.
// A link that leads nowhere counts as missing, and is replaced.
int resolve_or_create(int root, const char *path, bool folder);
