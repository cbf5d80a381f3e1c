#include "image/seal.h"

#include "exec/fd.h"
#include "linux/resolve.h"

#include <fcntl.h>
#include <sys/mount.h>

int seal_step(struct worker *worker, char **args) {
    struct mount_attr change = {.attr_set = MOUNT_ATTR_NOSYMFOLLOW};
    SCOPED_FD int source = resolve_exact(AT_FDCWD, args[0]);
    if (source < 0)
        return -1;
    SCOPED_FD int tree =
        open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change))
        return -1;
    return move_mount(tree, "", AT_FDCWD, args[1], MOVE_MOUNT_F_EMPTY_PATH);
}
