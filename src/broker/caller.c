#include "broker/caller.h"

#include "exec/fd.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// The umask is among a status's first lines. Its groups, of which there may be 65,536, come before
// the capabilities.
enum { REMEMBERED = 16, STATUS_START = 4096, STATUS_ROOM = 1 << 20 };

// A folder in /proc stays with its thread, and fails once that is gone. So a look through it also
// shows that the number hasn't passed to another thread.
static struct thread {
    unsigned id; // 0 for none
    int folder;
    int descriptors, status; // its `fd` and `status`, from the first need
} threads[REMEMBERED];

// Under a low `ulimit -n` they would take the descriptors that ending the run needs.
static unsigned places_in_use(void) {
    enum { DESCRIPTORS_FOR_EACH = 32 };
    static rlim_t places;
    struct rlimit limit;
    if (!places)
        places =
            getrlimit(RLIMIT_NOFILE, &limit) < 0 ? 1 : 1 + limit.rlim_cur / DESCRIPTORS_FOR_EACH;
    return places < REMEMBERED ? (unsigned)places : REMEMBERED;
}

static struct thread *thread_of(const struct call *call, bool afresh) {
    char path[32];
    struct thread *thread = &threads[call->notice.pid % places_in_use()];
    if (thread->id == call->notice.pid && !afresh)
        return thread;
    if (thread->id) {
        fd_close(&thread->folder);
        fd_close(&thread->descriptors);
        fd_close(&thread->status);
    }
    snprintf(path, sizeof path, "/proc/%u", call->notice.pid);
    *thread = (struct thread){.id = call->notice.pid,
                              .folder = open(path, O_PATH | O_CLOEXEC),
                              .descriptors = -1,
                              .status = -1};
    return thread;
}

static int open_in_proc(const struct call *call, const char *name, int flags) {
    int file = openat(thread_of(call, false)->folder, name, flags | O_CLOEXEC);
    return file >= 0 ? file : openat(thread_of(call, true)->folder, name, flags | O_CLOEXEC);
}

static int descriptors_of(struct thread *thread) {
    if (thread->descriptors < 0)
        thread->descriptors = openat(thread->folder, "fd", O_PATH | O_CLOEXEC);
    return thread->descriptors;
}

static int folder_of(struct thread *thread) {
    return thread->folder;
}

static int read_link(const struct call *call, int (*place)(struct thread *), const char *name,
                     char *text, size_t room) {
    ssize_t size = -1;
    for (int afresh = 0; afresh < 2 && size < 0; afresh++)
        size = readlinkat(place(thread_of(call, afresh)), name, text, room);
    if (size < 0 || size == (ssize_t)room)
        return -1;
    text[size] = '\0';
    return 0;
}

int caller_folder_path(const struct call *call, int fd, char *path, size_t room) {
    char name[16];
    if (fd == AT_FDCWD)
        return read_link(call, folder_of, "cwd", path, room);
    snprintf(name, sizeof name, "%d", fd);
    return read_link(call, descriptors_of, name, path, room);
}

bool caller_has_plain_root(const struct call *call) {
    char path[2];
    return read_link(call, folder_of, "root", path, sizeof path) == 0;
}

bool caller_writes_to(const struct call *call, int fd) {
    char name[16];
    struct stat link;
    struct stat file;
    int folder = descriptors_of(thread_of(call, false));
    snprintf(name, sizeof name, "%d", fd);
    return fstatat(folder, name, &link, AT_SYMLINK_NOFOLLOW) == 0 && link.st_mode & S_IWUSR &&
           fstatat(folder, name, &file, 0) == 0 && S_ISREG(file.st_mode) &&
           file.st_uid == link.st_uid;
}

int caller_descriptor(const struct call *call, int fd) {
    if (fd == AT_FDCWD)
        return open_in_proc(call, "cwd", O_PATH);
    // A notice names a thread, and before Linux 6.9 only a process's first has a pidfd.
    enum { OF_THREAD = O_EXCL };
    struct caller_identity identity;
    SCOPED_FD int process = (int)syscall(SYS_pidfd_open, call->notice.pid, OF_THREAD);
    if (process < 0)
        process = (int)syscall(SYS_pidfd_open, call->notice.pid, 0);
    if (process < 0 && caller_identify(call, &identity) == 0)
        process = (int)syscall(SYS_pidfd_open, identity.process, 0);
    if (process < 0 || !call_is_waiting(call))
        return -1;
    return (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

int caller_root(const struct call *call) {
    return open_in_proc(call, "root", O_PATH);
}

// The number at that place, counted from 0, on the line with that label.
static unsigned long field(char *status, const char *label, int place, int base) {
    char *cursor = strstr(status, label);
    unsigned long number = 0;
    cursor = cursor ? cursor + strlen(label) : NULL;
    for (int i = 0; cursor && i <= place; i++)
        number = strtoul(cursor, &cursor, base);
    return number;
}

static int read_status(const struct call *call, char *status, size_t room) {
    ssize_t size = -1;
    for (int afresh = 0; afresh < 2 && size < 0; afresh++) {
        struct thread *thread = thread_of(call, afresh);
        if (thread->status < 0)
            thread->status = openat(thread->folder, "status", O_RDONLY | O_CLOEXEC);
        size = thread->status < 0 ? -1 : pread(thread->status, status, room - 1, 0);
    }
    status[size < 0 ? 0 : size] = '\0';
    return size < 0 ? -1 : 0;
}

// Read for each new file. To remember it, `umask` would have to be trapped, and a signal could then
// make that call fail, which no program checks.
int caller_take_umask(const struct call *call) {
    char status[STATUS_START];
    if (read_status(call, status, sizeof status) < 0)
        return -1;
    umask((mode_t)field(status, "\nUmask:", 0, 8));
    return 0;
}

int caller_identify(const struct call *call, struct caller_identity *identity) {
    static char status[STATUS_ROOM];
    if (read_status(call, status, sizeof status) < 0)
        return -1;
    *identity = (struct caller_identity){
        .process = (pid_t)field(status, "\nTgid:", 0, 10),
        .uid = (uid_t)field(status, "\nUid:", 1, 10),
        .gid = (gid_t)field(status, "\nGid:", 1, 10),
        .umask = (mode_t)field(status, "\nUmask:", 0, 8),
        .capabilities = field(status, "\nCapPrm:", 0, 16),
        .signals = field(status, "\nShdPnd:", 0, 16) & ~field(status, "\nSigBlk:", 0, 16),
    };
    char *cursor = strstr(status, "\nGroups:\t");
    size_t room = sizeof identity->groups / sizeof *identity->groups;
    for (cursor = cursor ? strchr(cursor, '\t') : NULL;
         cursor && cursor[0] && cursor[1] >= '0' && identity->group_count < room;)
        identity->groups[identity->group_count++] = (gid_t)strtoul(cursor, &cursor, 10);
    return 0;
}

void caller_program(const struct call *call, char *path, size_t room) {
    if (read_link(call, folder_of, "exe", path, room) < 0)
        path[0] = '\0';
}
