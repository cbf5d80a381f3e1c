#include "linux/confine.h"

#include "exec/fd.h"
#include "linux/seccomp_programs.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef LANDLOCK_ACCESS_FS_TRUNCATE
#define LANDLOCK_ACCESS_FS_TRUNCATE (1ULL << 14)
#endif

#ifndef LANDLOCK_ACCESS_FS_RESOLVE_UNIX
#define LANDLOCK_ACCESS_FS_RESOLVE_UNIX (1ULL << 16)
#endif

enum { LANDLOCK_WITH_REFER = 2, LANDLOCK_WITH_TRUNCATE = 3, LANDLOCK_WITH_UNIX = 9 };

long confine_landlock_version(void) {
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

int confine_set_capabilities(uint64_t mask, uint64_t inheritable) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2];
    for (int i = 0; i < 2; i++) {
        halves[i].effective = halves[i].permitted = (uint32_t)(mask >> (32 * i));
        halves[i].inheritable = (uint32_t)(inheritable >> (32 * i));
    }
    return (int)syscall(SYS_capset, &header, halves);
}

int confine_set_effective(uint64_t mask) {
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct halves[2] = {0};
    if (syscall(SYS_capget, &header, halves) < 0)
        return -1;
    for (int i = 0; i < 2; i++)
        halves[i].effective = halves[i].permitted & (uint32_t)(mask >> (32 * i));
    return (int)syscall(SYS_capset, &header, halves);
}

uint64_t confine_capability_mask(char **numbers) {
    uint64_t mask = 0;
    for (; *numbers; numbers++)
        mask |= UINT64_C(1) << (strtoul(*numbers, NULL, 10) % 64);
    return mask;
}

int confine_bound_capabilities(uint64_t kept) {
    enum { MAX_CAPABILITIES = 64 };
    for (int capability = 0; capability < MAX_CAPABILITIES; capability++)
        if (!(kept >> capability & 1) && prctl(PR_CAPBSET_DROP, capability) < 0)
            return errno == EINVAL && capability > 0 ? 0 : -1; // past the kernel's last
    return 0;
}

// bound_capabilities [NUMBER]...: lets no program that is started from here have any others.
static int step_bound(struct worker *worker, char **args) {
    return confine_bound_capabilities(confine_capability_mask(args));
}

// no_new_privs: lets no program that is started from here gain any privilege.
static int step_no_new_privs(struct worker *worker, char **args) {
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
}

// keep_capabilities [NUMBER]...: drops all others.
static int step_keep_capabilities(struct worker *worker, char **args) {
    return confine_set_capabilities(confine_capability_mask(args), 0);
}

static int allow_beneath(int ruleset, int fd, uint64_t access) {
    struct landlock_path_beneath_attr rule = {.allowed_access = access, .parent_fd = fd};
    return (int)syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

static bool is_read_only(int stream) {
    return (fcntl(stream, F_GETFL) & O_ACCMODE) == O_RDONLY;
}

static bool has_file_to_read(void) {
    struct stat info;
    for (int stream = 0; stream < 3; stream++)
        if (fstat(stream, &info) < 0 || (S_ISREG(info.st_mode) && is_read_only(stream)))
            return true;
    return false;
}

// landlock [TREE | sockets PATH...]: puts the command in a domain of its own, so that it can't
// trace another run or look into it through /proc. It also stops /proc/self/fd from reopening a
// host file for writing, and datagrams, which need no `connect`, from reaching a socket that was
// made outside the run. With no broker to connect for the command, the sockets at or in each PATH
// are excepted.
static int step_landlock(struct worker *worker, char **args) {
    long version = confine_landlock_version();
    if (version < LANDLOCK_WITH_REFER) {
        errno = EOPNOTSUPP;
        return -1;
    }
    // Guarding truncation slows every open, and matters only for a host's file that is just read.
    bool truncating = version >= LANDLOCK_WITH_TRUNCATE && has_file_to_read();
    uint64_t writing =
        LANDLOCK_ACCESS_FS_WRITE_FILE | (truncating ? LANDLOCK_ACCESS_FS_TRUNCATE : 0);
    // Moving a file between folders is refused in every domain that doesn't allow it by name.
    uint64_t allowed = writing | LANDLOCK_ACCESS_FS_REFER;
    uint64_t sockets = version >= LANDLOCK_WITH_UNIX ? LANDLOCK_ACCESS_FS_RESOLVE_UNIX : 0;
    struct landlock_ruleset_attr handled = {.handled_access_fs = allowed | sockets};
    SCOPED_FD int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    // By a descriptor, which an absolute path ignores: a filter may trap any other open.
    SCOPED_FD int root = openat(ruleset, "/", O_PATH | O_CLOEXEC);
    if (ruleset < 0 || root < 0 || allow_beneath(ruleset, root, allowed) < 0)
        return -1;
    bool names_sockets = steps_has_word(args, "sockets");
    for (char **path = args + names_sockets; *path; path++) {
        // A tree that is mounted nowhere is not beneath the root.
        SCOPED_FD int place = openat(ruleset, *path, O_PATH | O_CLOEXEC);
        if (names_sockets)
            allow_beneath(ruleset, place, LANDLOCK_ACCESS_FS_RESOLVE_UNIX);
        else if (allow_beneath(ruleset, place, allowed) < 0)
            return -1;
    }
    // This keeps /dev/stdout working. It fails for pipes, which need no rule.
    for (int stream = 0; stream < 3; stream++)
        if (!is_read_only(stream))
            allow_beneath(ruleset, stream, writing);
    return (int)syscall(SYS_landlock_restrict_self, ruleset, 0);
}

int confine_load_filter(const char *name, unsigned flags) {
    for (const struct seccomp_program *program = seccomp_programs; program->name; program++)
        if (strcmp(program->name, name) == 0)
            return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program->code);
    errno = EPROTO;
    return -1;
}

// seccomp PROGRAM
static int step_seccomp(struct worker *worker, char **args) {
    return confine_load_filter(args[0], 0);
}

const struct step confine_steps[] = {
    {"bound_capabilities", 0, step_bound},
    {"no_new_privs", 0, step_no_new_privs},
    {"keep_capabilities", 0, step_keep_capabilities},
    {"landlock", 0, step_landlock},
    {"seccomp", 1, step_seccomp},
    {0},
};
