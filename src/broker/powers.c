#include "broker/powers.h"

#include "broker/caller.h"
#include "exec/supervisor.h"
#include "linux/confine.h"

#include <errno.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define BIT(capability) (UINT64_C(1) << (capability))

static uint64_t everyday;
static bool is_host_root, has_other_users;

void powers_set_up(uint64_t capabilities, bool host_root) {
    uint64_t over_files = BIT(CAP_DAC_OVERRIDE) | BIT(CAP_FOWNER) | BIT(CAP_FSETID);
    // The supervisor must reach and end a process that has changed user.
    everyday = (capabilities & over_files) | BIT(CAP_SYS_PTRACE) | BIT(CAP_KILL);
    is_host_root = host_root;
    has_other_users = capabilities & BIT(CAP_SETUID);
}

bool powers_include_other_users(void) {
    return has_other_users;
}

bool powers_are_roots(void) {
    return is_host_root;
}

int powers_raise(void) {
    return confine_set_effective(UINT64_MAX);
}

int powers_try_to_lower(void) {
    return confine_set_effective(everyday);
}

void powers_lower(void) {
    if (powers_try_to_lower() < 0)
        abort();
}

long powers_fork(const struct call *call) {
    pid_t child = supervisor_fork();
    return child < 0 ? -errno : child > 0 ? CALL_TAKEN : 0;
}

long powers_fork_and_wait(const struct call *call) {
    int status = 0;
    pid_t child = supervisor_fork();
    if (child <= 0)
        return child < 0 ? -errno : 0;
    // A command can stop the child, and must not hold the broker up by that.
    while (waitpid(child, &status, WUNTRACED) < 0 ? errno == EINTR : WIFSTOPPED(status))
        if (WIFSTOPPED(status))
            kill(child, SIGKILL);
    return WIFEXITED(status) ? CALL_TAKEN : -EIO;
}

int powers_become(const struct caller_identity *identity) {
    umask(identity->umask);
    if (identity->uid == geteuid() && identity->gid == getegid())
        return identity->uid == getuid() ? powers_try_to_lower() : confine_set_effective(0);
    // By system call: the C library would look for threads that the fork has left behind.
    if (powers_raise() < 0 || syscall(SYS_setgroups, identity->group_count, identity->groups) < 0 ||
        syscall(SYS_setresgid, -1, identity->gid, -1) < 0 ||
        syscall(SYS_setresuid, -1, identity->uid, -1) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
        return -1;
    return identity->uid == 0 ? powers_try_to_lower() : 0;
}

long powers_fork_as_caller(const struct call *call) {
    struct caller_identity identity;
    long result = caller_identify(call, &identity) < 0 ? -errno : powers_fork(call);
    if (result == 0 && powers_become(&identity) < 0)
        powers_finish(call, -errno);
    return result;
}

_Noreturn void powers_finish(const struct call *call, long result) {
    call_finish(call, result);
    _exit(0);
}
