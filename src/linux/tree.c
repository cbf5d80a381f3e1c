#include "linux/tree.h"

#include "exec/fd.h"
#include "exec/steps.h"
#include "linux/resolve.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

unsigned tree_attributes(char **words) {
    return MOUNT_ATTR_NOSUID | (steps_has_word(words, "ro") ? MOUNT_ATTR_RDONLY : 0) |
           (steps_has_word(words, "dev") ? 0 : MOUNT_ATTR_NODEV) |
           (steps_has_word(words, "noexec") ? MOUNT_ATTR_NOEXEC : 0);
}

int tree_copy(int source, char **words) {
    SCOPED_FD int tree =
        open_tree(source, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    // Private, or what the host mounts there later would appear inside, and writable.
    struct mount_attr change = {.attr_set = tree_attributes(words), .propagation = MS_PRIVATE};
    if (tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &change, sizeof change))
        return -1;
    return fd_take(&tree);
}

int tree_attach(int tree, int target) {
    if (tree < 0 || target < 0)
        return -1;
    return move_mount(tree, "", target, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int tree_make(const char *type, char **words) {
    SCOPED_FD int context = fsopen(type, FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    for (char **option = words; *option; option++) {
        char key[32];
        const char *value = strchr(*option, '=');
        if (!value)
            continue;
        snprintf(key, sizeof key, "%.*s", (int)(value - *option), *option);
        if (fsconfig(context, FSCONFIG_SET_STRING, key, value + 1, 0) < 0)
            return -1;
    }
    if (fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0)
        return -1;
    return fsmount(context, FSMOUNT_CLOEXEC, tree_attributes(words));
}

// The tree goes on top of the host's, where no path and no `..` leads any more. Unlike pivot_root
// this waits for no unmount, and leaves the broker its way to the host's files.
int tree_enter(int tree) {
    SCOPED_FD int top = resolve_exact(AT_FDCWD, "/");
    return tree_attach(tree, top) < 0 || fchdir(tree) < 0 ? -1 : chroot(".");
}
