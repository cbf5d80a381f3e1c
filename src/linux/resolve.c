#include "linux/resolve.h"

#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/placeholder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

// The kernel gives up on `..` whenever anything on the host is renamed or mounted meanwhile.
enum { MAX_TRIES = 64 };

static int open_path(int base, const char *path, unsigned flags, unsigned resolve) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags, .resolve = resolve};
    int fd;
    int tries = 0;
    do
        fd = (int)syscall(SYS_openat2, base, path, &how, sizeof how);
    while (fd < 0 && errno == EAGAIN && ++tries < MAX_TRIES);
    return fd;
}

int resolve_exact(int base, const char *path) {
    return open_path(base, path, 0, RESOLVE_NO_SYMLINKS);
}

int resolve_on_mount(int base, const char *path) {
    return open_path(base, path, O_NOFOLLOW, RESOLVE_NO_SYMLINKS | RESOLVE_NO_XDEV);
}

int resolve_unfollowed(int base, const char *path) {
    return open_path(base, path, O_NOFOLLOW, RESOLVE_NO_SYMLINKS);
}

// Returns the last name.
static const char *split(const char *path, char above[static PATH_MAX]) {
    const char *slash = strrchr(path, '/');
    snprintf(above, PATH_MAX, "%.*s", slash && slash != path ? (int)(slash - path) : 1,
             slash ? path : "/");
    return slash ? slash + 1 : path;
}

// An image's root is an overlay. Any other is a tmpfs of pcsh's, which no command can write.
static bool holds_own_links(int root, int folder) {
    struct statfs system;
    return descriptor_same_mount(root, folder) && fstatfs(root, &system) == 0 &&
           system.f_type == TMPFS_MAGIC;
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a shorter path, or has one link less.
int resolve_in_root(int root, const char *path) {
    SCOPED_FD int found = open_path(root, path, 0, RESOLVE_IN_ROOT | RESOLVE_NO_XDEV);
    if (found >= 0 && path[1] && descriptor_same_file(found, root)) {
        errno = ELOOP;
        return -1;
    }
    if (found >= 0 || errno != EXDEV)
        return fd_take(&found);
    char above[PATH_MAX];
    const char *name = split(path, above);
    SCOPED_FD int folder = resolve_in_root(root, above);
    if (folder < 0)
        return -1;
    char text[PATH_MAX] = "";
    if (readlinkat(folder, name, text, sizeof text - 1) > 0 && text[0] == '/' &&
        holds_own_links(root, folder))
        return resolve_in_root(root, text);
    return open_path(folder, name, 0, RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS);
}

static int create(int folder, const char *name, mode_t mode) {
    return S_ISDIR(mode) ? mkdirat(folder, name, mode & ALLPERMS) : mknodat(folder, name, mode, 0);
}

bool resolve_insists_in(const char *folder, const char *top) {
    return top && strlen(folder) >= strlen(top);
}

// NOLINTNEXTLINE(misc-no-recursion): each call is for a shorter path.
int resolve_or_create(int root, const char *path, mode_t mode, const char *top) {
    struct stat info;
    SCOPED_FD int found = open_path(root, path, 0, RESOLVE_IN_ROOT | RESOLVE_NO_SYMLINKS);
    if (found >= 0 && fstat(found, &info) == 0 && placeholder_fits(&info, mode))
        return fd_take(&found);

    bool is_missing = found < 0 && errno == ENOENT;
    char above[PATH_MAX];
    const char *name = split(path, above);
    if (strcmp(name, "..") == 0) {
        errno = EINVAL;
        return -1;
    }
    bool insists = !is_missing && resolve_insists_in(above, top);
    fd_close(&found);
    if (!is_missing && !insists) {
        found = resolve_in_root(root, path);
        if (found < 0 ? errno != ENOENT && errno != ENOTDIR && !(top && errno == ELOOP)
                      : fstat(found, &info) < 0 || !placeholder_is_outdated(&info, mode))
            return fd_take(&found);
    }
    // The folders above a placeholder stand in for the host's too.
    bool stands_in = (mode & (S_ISVTX | S_IWOTH)) == S_ISVTX;
    mode_t folder_mode = stands_in ? PLACEHOLDER_FOLDER : S_IFDIR | 0755;
    SCOPED_FD int folder = resolve_or_create(root, above, folder_mode, top);
    if (folder < 0)
        return -1;
    if (insists)
        placeholder_make_way(folder, name, mode);
    else if (found >= 0)
        placeholder_clear(folder, name, mode);
    bool is_new = create(folder, name, mode) == 0;
    if (!is_new && errno != EEXIST)
        return -1;
    // What was there already is another run's work of just now, or a link that leads nowhere.
    char text;
    if (!is_new && readlinkat(folder, name, &text, 1) > 0) {
        unlinkat(folder, name, 0);
        if (create(folder, name, mode) < 0 && errno != EEXIST)
            return -1;
    }
    return resolve_unfollowed(folder, name);
}
