#include "net/covers.h"

#include "exec/fd.h"
#include "linux/mounts.h"
#include "linux/resolve.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

// A target that is a link is covered itself: resolv.conf often leads to somewhere in /run.
static int cover(int source, int target) {
    if (source < 0 || target < 0)
        return -1;
    SCOPED_FD int tree = open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH, &change, sizeof change) < 0)
        return -1;
    return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int covers_resolv_conf(struct worker *worker, char **args) {
    SCOPED_FD int source = mounts_open_host(args[0]);
    SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, "/etc/resolv.conf");
    if (target < 0) {
        SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
        target = resolve_or_create(root, "/etc/resolv.conf", S_IFREG | 0644);
    }
    return cover(source, target);
}

int covers_with_text(struct worker *worker, char **args) {
    SCOPED_FD int folder = mounts_open_host(args[0]);
    SCOPED_FD int file = openat(folder, args[1], O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, args[2]);
    if (file < 0)
        return -1;
    int result = fd_write_all(file, args[3], strlen(args[3])) < 0 ? -1 : cover(file, target);
    unlinkat(folder, args[1], 0);
    return result;
}
