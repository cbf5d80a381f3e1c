#include "broker/call.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#define SET_LISTENER_FLAGS SECCOMP_IOW(4, __u64)
enum { SYNC_WAKE_UP = 1 };

enum { PAGE = 4096, USUAL_PATH = 256 };

// A signal can cut short the wait for the listener's lock, and the caller would then wait for ever.
static long tell_listener(int listener, unsigned long request, const void *argument) {
    return TEMP_FAILURE_RETRY(ioctl(listener, request, argument));
}

void call_share_cpu(int listener, bool shared) {
    ioctl(listener, SET_LISTENER_FLAGS, shared ? SYNC_WAKE_UP : 0);
}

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

static ssize_t read_memory(const struct call *call, uint64_t address, void *bytes, size_t size) {
    struct iovec here = {bytes, size};
    struct iovec there = {(void *)(uintptr_t)address, size}; // NOLINT(performance-no-int-to-ptr)
    return process_vm_readv((pid_t)call->notice.pid, &here, 1, &there, 1, 0);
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

// The broker is on the last caller's CPU. To hand that to another caller too would pile a parallel
// build onto one CPU, so the scheduler chooses where a different one wakes.
static void respond(const struct call *call, struct seccomp_notif_resp *response) {
    static unsigned last_caller;
    bool is_another = last_caller && last_caller != call->notice.pid;
    last_caller = call->notice.pid;
    if (is_another)
        call_share_cpu(call->listener, false);
    tell_listener(call->listener, SECCOMP_IOCTL_NOTIF_SEND, response);
    if (is_another)
        call_share_cpu(call->listener, true);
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
    respond(call, &response);
}

// The caller wakes to take the descriptor. Left alone, it would be sent to an idle CPU, which costs
// more than the whole call. It runs none of its own code meanwhile, so it never sees that it was
// held to this one.
long call_give_descriptor(const struct call *call, int fd, bool close_on_exec) {
    struct seccomp_notif_addfd gift = {
        .id = call->notice.id,
        .srcfd = (unsigned)fd,
        .newfd_flags = close_on_exec ? O_CLOEXEC : 0,
    };
    pid_t caller = (pid_t)call->notice.pid;
    cpu_set_t allowed;
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    bool is_held = sched_getaffinity(caller, sizeof allowed, &allowed) == 0 &&
                   sched_setaffinity(caller, sizeof here, &here) == 0;
    long result = call_result(tell_listener(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift));
    // Another thread may have pinned it meanwhile.
    cpu_set_t now;
    if (is_held && sched_getaffinity(caller, sizeof now, &now) == 0 && CPU_EQUAL(&now, &here))
        sched_setaffinity(caller, sizeof allowed, &allowed);
    return result;
}

bool call_is_unreadable(const struct call *call) {
    char byte;
    return read_memory(call, call->notice.data.instruction_pointer, &byte, 1) < 0 &&
           (errno == EPERM || errno == ENOSYS);
}

bool call_is_waiting(const struct call *call) {
    return tell_listener(call->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->notice.id) == 0;
}

int call_read(const struct call *call, uint64_t address, void *bytes, size_t size) {
    if (read_memory(call, address, bytes, size) == (ssize_t)size)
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

long call_result(long returned) {
    return returned < 0 ? -errno : returned;
}
