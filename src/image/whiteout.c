#include "image/whiteout.h"

#include "exec/fd.h"
#include "exec/remove_tree.h"
#include "linux/resolve.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char PREFIX[] = ".wh.";
static const char OPAQUE[] = ".wh..wh..opq";

static const char *last_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool is_dots(const char *name) {
    return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

bool whiteout_is(const char *path) {
    return strncmp(last_name(path), PREFIX, strlen(PREFIX)) == 0;
}

// `merged` is a folder of the overlay, and `own` is the same in the layer, or -1 if it has none.
// NOLINTNEXTLINE(misc-no-recursion): the limit on open files bounds it.
static int remove_inherited(int merged, int own, const char *name) {
    struct stat info;
    if (own < 0 || fstatat(own, name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return own < 0 || errno == ENOENT ? remove_tree(merged, name) : -1;
    if (!S_ISDIR(info.st_mode))
        return 0;
    SCOPED_FD int own_folder = resolve_exact(own, name);
    DIR *entries = own_folder < 0 ? NULL : fd_list(merged, name);
    if (!entries)
        return -1;
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = fd_next_entry(entries));)
        result = remove_inherited(dirfd(entries), own_folder, entry->d_name);
    int error = errno;
    closedir(entries);
    errno = error;
    return result < 0 || error ? -1 : 0;
}

static int apply_here(int layer, const char *name) {
    char here[PATH_MAX + 1] = ".";
    bool opaque = strcmp(name, OPAQUE) == 0;
    const char *target = opaque ? "." : name + strlen(PREFIX);
    if (!opaque && (!*target || is_dots(target))) {
        errno = EINVAL;
        return -1;
    }
    // The chown makes an opaque folder the layer's own, so that it is emptied and not removed.
    if (!getcwd(here + 1, PATH_MAX) || (opaque && chown(".", (uid_t)-1, (gid_t)-1) < 0))
        return -1;
    SCOPED_FD int own = resolve_exact(layer, here);
    return own < 0 && errno != ENOENT ? -1 : remove_inherited(AT_FDCWD, own, target);
}

int whiteout_apply(int layer, const char *path) {
    char parent[PATH_MAX + 1];
    const char *name = last_name(path);
    snprintf(parent, sizeof parent, "/%.*s", (int)(name - path), path);
    if (chdir(parent) < 0)
        return errno == ENOENT || errno == ENOTDIR ? 0 : -1;
    int result = apply_here(layer, name);
    return chdir("/") < 0 ? -1 : result;
}
