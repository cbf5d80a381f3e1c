#include "linux/covers.h"

#include "exec/fd.h"
#include "linux/mounts.h"
#include "linux/resolve.h"
#include "linux/tree.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

// A target that is a link is covered itself: resolv.conf often leads to somewhere in /run.
static int cover(int source, int target) {
    SCOPED_FD int tree = source < 0 ? -1 : tree_copy(source, (char *[]){"ro", NULL});
    return tree_attach(tree, target);
}

// resolv_conf FILE: mounts it as /etc/resolv.conf.
static int step_resolv_conf(struct worker *worker, char **args) {
    SCOPED_FD int source = mounts_open_host(args[0]);
    SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, "/etc/resolv.conf");
    if (target < 0) {
        SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
        target = resolve_or_create(root, "/etc/resolv.conf", S_IFREG | 0644, NULL);
    }
    return cover(source, target);
}

// cover FOLDER NAME TARGET TEXT: mounts that text at TARGET, by way of a passing file in FOLDER.
static int step_cover(struct worker *worker, char **args) {
    SCOPED_FD int folder = mounts_open_host(args[0]);
    SCOPED_FD int file = openat(folder, args[1], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, args[2]);
    if (file < 0)
        return -1;
    int result = fd_write_all(file, args[3], strlen(args[3])) < 0 ? -1 : cover(file, target);
    unlinkat(folder, args[1], 0);
    return result;
}

const struct step cover_steps[] = {
    {"resolv_conf", 1, step_resolv_conf},
    {"cover", 4, step_cover},
    {0},
};
