#include "broker/unix_sockets.h"

#include "broker/caller.h"
#include "broker/direct.h"
#include "broker/guard.h"
#include "broker/powers.h"
#include "broker/questions.h"
#include "broker/walk.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/resolve.h"
#include "match/path.h"

#include <errno.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <unistd.h>

// From linux/un.h, which clashes with the C library's headers.
enum { OPEN_SOCKET_FILE = 0x89E0 };

// A folder out of every command's reach, shared by a machine's runs: an empty file for each socket.
static int register_folder = -1;
static char **opened = (char *[]){NULL};

struct key {
    char text[96];
};

// The time of birth tells a socket from a later file with its inode's number.
static struct key key_of(int file) {
    struct key key = {"unknown/file"};
    struct statx info = {0};
    if (statx(file, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &info) == 0)
        snprintf(key.text, sizeof key.text, "%u.%u.%llu.%lld.%u", info.stx_dev_major,
                 info.stx_dev_minor, info.stx_ino, info.stx_btime.tv_sec, info.stx_btime.tv_nsec);
    return key;
}

static struct sockaddr_un address_of(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, path, strnlen(path, sizeof address.sun_path));
    return address;
}

// A socket keeps the path that it was bound by, and programs ask for it. So this process moves to
// a tree of its own, in which the caller's path leads to `folder` and nothing can change.
static int stage_path(const char *path, int folder) {
    char parent[sizeof(struct sockaddr_un)];
    char link[64];
    int size = (int)(strrchr(path, '/') - path);
    while (size > 0 && (path[size - 1] == '/' ||
                        (path[size - 1] == '.' && (size == 1 || path[size - 2] == '/'))))
        size--;
    if (size == 0)
        return powers_raise() < 0 || fchdir(folder) < 0 ? -1 : chroot(".");
    char *end = parent;
    for (int i = 0; i < size; i++)
        if (path[i] != '/' || path[i + 1] != '/')
            *end++ = path[i];
    *end = '\0';
    snprintf(link, sizeof link, "/.proc/self/fd/%d", folder);
    if (powers_raise() < 0 || unshare(CLONE_NEWNS) < 0 || mounts_enter_empty_root("/.proc") < 0)
        return -1;
    SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
    SCOPED_FD int made = resolve_or_create(root, parent, S_IFDIR | 0755, NULL);
    return made < 0 || rmdir(parent) < 0 ? -1 : symlink(link, parent);
}

// Where the caller's path begins, or -1 if the broker would take another way by it.
static int start_of(const struct call *call, const char *path) {
    bool is_same_way = caller_has_plain_root(call) && !path_within(path, "/proc");
    return is_same_way ? caller_descriptor(call, AT_FDCWD) : -1;
}

// With the caller's ids. The broker has more rights to the folders on the way.
static bool is_barred(int start, const char *path) {
    return start >= 0 && faccessat(start, path, F_OK, AT_EACCESS) < 0 && errno == EACCES;
}

// Held in common while a socket is bound and not yet in the register.
static int lock_register(int how) {
    SCOPED_FD int lock = openat(register_folder, ".", O_RDONLY | O_CLOEXEC);
    return lock < 0 || flock(lock, how) < 0 ? -1 : fd_take(&lock);
}

static long bind_in(const struct call *call, int socket, const char *path,
                    const struct entry *entry) {
    struct caller_identity identity;
    int folder = entry->twin >= 0 ? entry->twin : entry->at;
    const char *slash = strrchr(path, '/');
    SCOPED_FD int start = start_of(call, path);
    SCOPED_FD int binding = lock_register(LOCK_SH);
    if (caller_identify(call, &identity) < 0 || powers_become(&identity) < 0 ||
        is_barred(start, path))
        return -errno;
    umask(0);
    // Past `..` no such tree can be made, and the socket's path is then its last name.
    bool goes_up = strncmp(path, "../", 3) == 0 || strstr(path, "/../");
    bool staged = slash && !goes_up && stage_path(path, folder) == 0;
    if (entry->twin >= 0)
        identity =
            (struct caller_identity){.uid = getuid(), .gid = getgid(), .umask = identity.umask};
    if (powers_become(&identity) < 0 || (!staged && fchdir(folder) < 0))
        return -errno;
    struct sockaddr_un address = address_of(staged ? path : entry->name);
    long result = call_result(bind(socket, (struct sockaddr *)&address, sizeof address));
    SCOPED_FD int file = result == 0 && powers_raise() == 0 ? ioctl(socket, OPEN_SOCKET_FILE) : -1;
    if (file >= 0)
        mknodat(register_folder, key_of(file).text, S_IFREG, 0);
    return result;
}

long unix_sockets_bind(struct call *call, int socket, const char *path) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find_text(&entry, call, AT_FDCWD, path, NULL) < 0 || entry.slash)
        return CALL_CONTINUE;
    long result = guard_admit(call, &entry, GUARD_CREATE, RULES_FILE);
    if (result == -EEXIST)
        return -EADDRINUSE;
    if ((result != 0 && result != CALL_CONTINUE) || entry.form != ENTRY_NAME)
        return result;
    // In a brokered folder, the guard's lock must last until the name is made.
    if ((result = result == 0 ? powers_fork_and_wait(call) : powers_fork(call)) == 0)
        powers_finish(call, bind_in(call, socket, path, &entry));
    return result;
}

static bool is_reachable(const struct entry *entry, int file) {
    if (faccessat(register_folder, key_of(file).text, F_OK, 0) == 0)
        return true;
    for (char **path = opened; *path; path++) {
        if (strcmp(*path, "/") == 0)
            return true;
        // By identity, since a command's links can give any socket a path in that folder.
        bool is_within = path_within(entry->path, *path);
        SCOPED_FD int named = mounts_open_host(is_within ? entry->path : *path);
        if (named >= 0 && descriptor_same_file(named, file))
            return true;
    }
    return false;
}

// A socket may be the sandbox's own, whose `bind` has not returned yet.
static bool binds_settle(void) {
    enum { MAX_PAUSES = 100, PAUSE_US = 1000 };
    for (int i = 0; i < MAX_PAUSES; i++) {
        SCOPED_FD int settled = lock_register(LOCK_EX | LOCK_NB);
        if (settled >= 0 || errno != EWOULDBLOCK)
            return true;
        usleep(PAUSE_US);
    }
    return false;
}

// Daemons clear a stale socket away when they get ECONNREFUSED. Connecting a datagram socket tells
// whether anybody is there, and they see nothing of it.
static bool is_stale(int file) {
    SCOPED_FD int probe = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = address_of(descriptor_name(file).text);
    return connect(probe, (struct sockaddr *)&address, sizeof address) < 0 && errno == ECONNREFUSED;
}

long unix_sockets_connect(struct call *call, int socket, const char *path) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find_text(&entry, call, AT_FDCWD, path, entry_never_stops) < 0)
        return -errno;
    if (entry.slash && entry.mode && !S_ISDIR(entry.mode))
        return -ENOTDIR;
    struct question question = {"socket", entry.path, ""};
    SCOPED_FD int file = entry_open(&entry);
    if (file < 0)
        return errno == ENOENT ? questions_ask(call, &question, -ENOENT) : -errno;
    if (!is_reachable(&entry, file)) {
        bool is_known = binds_settle();
        if (!is_reachable(&entry, file))
            return !is_known || is_stale(file) ? -ECONNREFUSED
                                               : questions_ask(call, &question, -EACCES);
    }
    SCOPED_FD int start = start_of(call, path);
    long result = powers_fork_as_caller(call);
    if (result != 0)
        return result;
    if (is_barred(start, path))
        powers_finish(call, -EACCES);
    // There a socket is root's whoever bound it, and every user may write as root does.
    if (entry_is_brokered(&entry) && powers_try_to_lower() < 0)
        powers_finish(call, -errno);
    struct sockaddr_un address = address_of(descriptor_name(file).text);
    direct_connect_and_finish(call, socket, (struct sockaddr *)&address, sizeof address);
}

// sockets REGISTER [PATH]...: each path is a host's socket that may be reached, or a folder of
// them.
static int step_sockets(struct worker *worker, char **args) {
    opened = args + 1;
    register_folder = mounts_open_host(args[0]);
    return register_folder < 0 ? -1 : 0;
}

const struct step unix_socket_steps[] = {
    {"sockets", 1, step_sockets},
    {0},
};
