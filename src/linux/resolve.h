// Opens paths that an untrusted command may have prepared, or may change meanwhile.
// Each function returns an O_PATH descriptor that the caller owns.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// Fails if any part of the path is a symbolic link.
int resolve_exact(int base, const char *path);

// Follows links as if `root` were /.
int resolve_in_root(int root, const char *path);

// As resolve_exact, but a link at the end is opened itself.
int resolve_unfollowed(int base, const char *path);

// As resolve_in_root, but makes what is missing: folders, and at the end a folder or an empty file
// of that type and mode. A link that leads nowhere counts as missing, and is replaced. So does an
// outdated placeholder.
// `top` is NULL, or a folder on the path. Beneath it no link is followed, and whatever is there has
// to make way.
int resolve_or_create(int root, const char *path, mode_t mode, const char *top);

// Whether things in a folder on that path make way: it is not above `top`, and no link takes `top`
// into another mount.
bool resolve_insists_in(int root, const char *folder, const char *top);
