#include "linux/resolve.h"

#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// The kernel gives up on `..` whenever anything on the host is renamed or mounted meanwhile.
enum { MAX_TRIES = 64 };

static int open_path(int base, const char *path, unsigned resolve) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = resolve};
    int fd;
    int tries = 0;
    do
        fd = (int)syscall(SYS_openat2, base, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN && ++tries < MAX_TRIES);
    return fd;
}

int resolve_exact(int base, const char *path) {
    return open_path(base, path, RESOLVE_NO_SYMLINKS);
}

int resolve_in_root(int root, const char *path) {
    return open_path(root, path, RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS);
}

int resolve_or_create(int root, const char *path, bool folder) {
    int found = resolve_in_root(root, path);
    if (found >= 0 || errno != ENOENT)
        return found;

    char prefix[PATH_MAX];
    SCOPED_FD int current = resolve_in_root(root, "/");
    for (const char *end = path; current >= 0 && *end;) {
        const char *name = end + strspn(end, "/");
        end = strchrnul(name, '/');
        snprintf(prefix, sizeof prefix, "%.*s", (int)(end - path), path);
        int next = resolve_in_root(root, prefix);
        if (next < 0 && errno == ENOENT) {
            const char *last = prefix + (name - path);
            char text;
            if (readlinkat(current, last, &text, 1) > 0)
                unlinkat(current, last, 0);
            int made = *end || folder ? mkdirat(current, last, 0755)
                                      : mknodat(current, last, S_IFREG | 0644, 0);
            if (made == 0 || errno == EEXIST)
                next = resolve_in_root(root, prefix);
        }
        fd_close(&current);
        current = next;
    }
    return fd_take(&current);
}
