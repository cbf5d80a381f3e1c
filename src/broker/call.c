#include "broker/call.h"

#include "exec/fd.h"
#include "linux/descriptors.h"

#include <errno.h>
#include <linux/audit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE = 4096, USUAL_PATH = 256 };

static void take_argument(struct call *call, char letter, uint64_t value) {
    if (letter == 'd' || letter == 'f' || letter == 'D')
        call->folders[letter == 'D'] = (int)value;
    else if (letter == 'p' || letter == 'P')
        call->paths[letter == 'P'] = value;
    else if (letter == 'l')
        call->flags = (unsigned)value;
    else if (letter == 'm')
        call->mode = (uint16_t)value;
    else if (letter == 'v')
        call->values[call->value_count++] = value;
    call->by_descriptor |= letter == 'f';
}

int call_receive(struct call *call, int listener) {
    *call = (struct call){.listener = listener, .folders = {AT_FDCWD, AT_FDCWD}};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call->notice) < 0)
        return -1;
    const struct seccomp_data *data = &call->notice.data;
    call->narrow = !(data->arch & __AUDIT_ARCH_64BIT);
    unsigned number = (unsigned)data->nr;
    int place = number < TRAP_FIRST_UNKNOWN_CALL ? trap_places[call->narrow][number] : 0;
    if (place == 0) {
        call_finish(call, -ENOSYS);
        return -1;
    }
    const struct trap *trap = &traps[place - 1];
    call->operation = trap->operation;
    call->flags = trap->implied_flags;
    for (int i = 0; trap->arguments[i]; i++)
        take_argument(call, trap->arguments[i],
                      call->narrow ? (uint32_t)data->args[i] : data->args[i]);
    return 0;
}

void call_finish(const struct call *call, long result) {
    struct seccomp_notif_resp response = {.id = call->notice.id};
    if (result == CALL_TAKEN)
        return;
    if (result == CALL_CONTINUE)
        response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    else if (result < 0)
        response.error = (int)result;
    else
        response.val = result;
    ioctl(call->listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

long call_give_descriptor(const struct call *call, int *fd, bool close_on_exec, bool close_first) {
    struct seccomp_notif_addfd gift = {
        .id = call->notice.id,
        .flags = close_first ? 0 : SECCOMP_ADDFD_FLAG_SEND,
        .srcfd = (unsigned)*fd,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    long result = call_result(ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift));
    fd_close(fd);
    return result < 0 || close_first ? result : CALL_TAKEN;
}

bool call_is_waiting(const struct call *call) {
    return ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->notice.id) == 0;
}

int call_read(const struct call *call, uint64_t address, void *bytes, size_t size) {
    struct iovec here = {bytes, size};
    struct iovec there = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    if (process_vm_readv((pid_t)call->notice.pid, &here, 1, &there, 1, 0) == (ssize_t)size)
        return 0;
    errno = EFAULT;
    return -1;
}

int call_read_text(const struct call *call, uint64_t address, char *text, size_t room) {
    for (size_t done = 0; done < room;) {
        size_t size = PAGE - (address + done) % PAGE;
        size = done == 0 && size > USUAL_PATH ? USUAL_PATH : size;
        size = size > room - done ? room - done : size;
        if (call_read(call, address + done, text + done, size) < 0)
            return -1;
        if (memchr(text + done, '\0', size))
            return 0;
        done += size;
    }
    errno = ENAMETOOLONG;
    return -1;
}

static int open_in_proc(const struct call *call, const char *name, int flags) {
    char path[48];
    snprintf(path, sizeof path, "/proc/%u/%s", call->notice.pid, name);
    return open(path, flags | O_CLOEXEC);
}

int call_descriptor(const struct call *call, int fd) {
    if (fd == AT_FDCWD)
        return open_in_proc(call, "cwd", O_PATH);
    // A notice names a thread, and only a process's first has a pidfd on every kernel.
    struct call_identity identity;
    SCOPED_FD int process = (int)syscall(SYS_pidfd_open, call->notice.pid, 0);
    if (process < 0 && call_identify(call, &identity) == 0)
        process = (int)syscall(SYS_pidfd_open, identity.process, 0);
    if (process < 0 || !call_is_waiting(call))
        return -1;
    return (int)syscall(SYS_pidfd_getfd, process, fd, 0);
}

int call_root(const struct call *call) {
    return open_in_proc(call, "root", O_PATH);
}

// The number at that place, counted from 0, on the line with that label.
static unsigned long field(const char *status, const char *label, int place, int base) {
    char *cursor = strstr(status, label);
    unsigned long number = 0;
    cursor = cursor ? cursor + strlen(label) : NULL;
    for (int i = 0; cursor && i <= place; i++)
        number = strtoul(cursor, &cursor, base);
    return number;
}

int call_identify(const struct call *call, struct call_identity *identity) {
    char status[PAGE];
    SCOPED_FD int file = open_in_proc(call, "status", O_RDONLY);
    ssize_t size = file < 0 ? -1 : read(file, status, sizeof status - 1);
    if (size < 0)
        return -1;
    status[size] = '\0';
    *identity = (struct call_identity){
        .process = (pid_t)field(status, "\nTgid:", 0, 10),
        .uid = (uid_t)field(status, "\nUid:", 1, 10),
        .gid = (gid_t)field(status, "\nGid:", 1, 10),
        .umask = (mode_t)field(status, "\nUmask:", 0, 8),
    };
    char *cursor = strstr(status, "\nGroups:\t");
    size_t room = sizeof identity->groups / sizeof *identity->groups;
    for (cursor = cursor ? strchr(cursor, '\t') : NULL;
         cursor && cursor[0] && cursor[1] >= '0' && identity->group_count < room;)
        identity->groups[identity->group_count++] = (gid_t)strtoul(cursor, &cursor, 10);
    return 0;
}

void call_program(const struct call *call, char *path, size_t room) {
    SCOPED_FD int program = open_in_proc(call, "exe", O_PATH);
    if (program < 0 || descriptor_path(program, path, room) < 0)
        path[0] = '\0';
}

long call_result(long returned) {
    return returned < 0 ? -errno : returned;
}
