// QEMU gets two trees, neither of which leads to the other. Its root holds the host's programs, so
// that nothing of the image runs on the host's kernel. The guest's is a copy of the sandbox's own,
// whose paths the broker knows.

#include "vm/steps.h"

#include "exec/fd.h"
#include "exec/platform.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "vm/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/vfs.h>
#include <unistd.h>

#define SOCKET_NAME "vm.sock"

enum { CHANNEL_FD = 3, CLONE_TREE = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE };

static int own_root = -1;
static int guest_root = -1;
static int listener = -1;

int vm_connect(const char *folder) {
    SCOPED_FD int parent = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    SCOPED_FD int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = descriptor_socket_in(parent, SOCKET_NAME);
    if (parent < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return fd_take(&connection);
}

// vm_listen FOLDER: makes the hub's socket in a folder of the host's.
static int step_listen(struct worker *worker, char **args) {
    SCOPED_FD int parent = mounts_open_host(args[0]);
    listener = descriptor_listen_in(parent, SOCKET_NAME, SOCK_SEQPACKET);
    return listener < 0 ? -1 : 0;
}

// Through the sandbox's /proc a guest could write QEMU's memory.
static int copy_sandbox(void) {
    static const char *const covered[] = {"/proc", "/sys", "/dev"};
    enum { COUNT = sizeof covered / sizeof *covered };
    struct statfs system;
    if (statfs("/proc", &system) < 0 || system.f_type != PROC_SUPER_MAGIC) {
        errno = EMEDIUMTYPE;
        return -1;
    }
    for (int i = 0; i < COUNT; i++)
        if (mount("tmpfs", covered[i], "tmpfs", MS_RDONLY, "mode=0755") < 0)
            return -1;
    SCOPED_FD int tree = open_tree(AT_FDCWD, "/", CLONE_TREE);
    for (int i = 0; i < COUNT; i++)
        if (tree < 0 || umount2(covered[i], MNT_DETACH) < 0)
            return -1;
    return fd_take(&tree);
}

// vm_trees ROOT: after `enter`, copies the sandbox for the guest, and ROOT for QEMU.
static int step_trees(struct worker *worker, char **args) {
    struct mount_attr change = {.attr_set = MOUNT_ATTR_RDONLY};
    SCOPED_FD int source = mounts_open_host(args[0]);
    own_root = source < 0 ? -1 : open_tree(source, "", CLONE_TREE | AT_EMPTY_PATH);
    if (own_root < 0 || mount_setattr(own_root, "", AT_EMPTY_PATH, &change, sizeof change) < 0)
        return -1;
    guest_root = copy_sandbox();
    return guest_root < 0 ? -1 : 0;
}

// vm_enter: takes QEMU's root, and makes the guest's the working folder, for `landlock` to name.
static int step_enter(struct worker *worker, char **args) {
    return fchdir(own_root) < 0 || chroot(".") < 0 ? -1 : fchdir(guest_root);
}

// vm_close: as `close`, but leaves the hub its two descriptors.
static int step_close(struct worker *worker, char **args) {
    int kept[] = {worker->channel, guest_root, listener};
    for (int i = 0; i < 3; i++)
        if ((kept[i] = fcntl(kept[i], F_DUPFD, LISTENER_FD + 1)) < 0)
            return -1;
    if (dup3(kept[0], CHANNEL_FD, O_CLOEXEC) < 0)
        return -1;
    worker->channel = CHANNEL_FD;
    if (dup2(kept[1], GUEST_ROOT_FD) < 0 || dup2(kept[2], LISTENER_FD) < 0)
        return -1;
    platform_close_from(LISTENER_FD + 1);
    return 0;
}

const struct step vm_steps[] = {
    {"vm_listen", 1, step_listen}, {"vm_trees", 1, step_trees}, {"vm_enter", 0, step_enter},
    {"vm_close", 0, step_close},   {"vm_attach", 2, vm_attach}, {0},
};
