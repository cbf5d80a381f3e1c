// Opens paths that an untrusted command may have prepared, or may change meanwhile.
// Each function returns an O_PATH descriptor that the caller owns.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// Fails if any part of the path is a symbolic link.
int resolve_exact(int base, const char *path);

// Follows links as if `root` were /, but only those that lie in its own mount. One that a command
// could have made must also stay there. Any other gives ELOOP, as does one to `root` itself: a path
// must never be led to the host's files, or into /proc, whose links the broker opens.
int resolve_in_root(int root, const char *path);

// As resolve_exact, but a link at the end is opened itself.
int resolve_unfollowed(int base, const char *path);

// As resolve_unfollowed, but fails with EXDEV at a mount.
int resolve_on_mount(int base, const char *path);

// As resolve_in_root, but makes what is missing: folders, and at the end a folder or an empty file
// of that type and mode. A link that leads nowhere counts as missing, and is replaced. So does an
// outdated placeholder.
// `top` is NULL, or a folder on the path. Beneath it no link is followed, and whatever is there has
// to make way. Above it, a link that can't be followed is replaced.
int resolve_or_create(int root, const char *path, mode_t mode, const char *top);

// Whether things in a folder on that path make way: it is not above `top`.
bool resolve_insists_in(const char *folder, const char *top);
