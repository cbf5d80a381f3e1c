#include "broker/open_how.h"

#include <errno.h>
#include <linux/openat2.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LARGEST = 4096,
    KNOWN_RESOLVE = RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS | RESOLVE_NO_SYMLINKS |
                    RESOLVE_BENEATH | RESOLVE_IN_ROOT | RESOLVE_CACHED,
};

static bool looks_missing;

// Fields that are newer than these can't be honoured, and the kernel refuses those in the same way.
static long read_how(const struct call *call, struct open_how *how) {
    char rest[LARGEST];
    uint64_t size = call->values[1];
    if (size < sizeof *how || size > LARGEST)
        return size > LARGEST ? -E2BIG : -EINVAL;
    size -= sizeof *how;
    if (call_read(call, call->values[0], how, sizeof *how) < 0 ||
        (size > 0 && call_read(call, call->values[0] + sizeof *how, rest, size) < 0))
        return -EFAULT;
    for (size_t i = 0; i < size; i++)
        if (rest[i])
            return -E2BIG;
    return how->flags > UINT32_MAX || how->resolve & ~(uint64_t)KNOWN_RESOLVE ? -EINVAL : 0;
}

long open_how_unpack(struct call *call) {
    struct open_how how;
    long refusal = looks_missing ? -ENOSYS : read_how(call, &how);
    if (refusal)
        return refusal;
    // The kernel checks the flags before it looks at the folder, which here is none.
    if (syscall(SYS_openat2, -1, "name", &how, sizeof how) < 0 && errno != EBADF)
        return -errno;
    call->operation = TRAP_OPEN;
    call->flags = (unsigned)how.flags;
    call->mode = (mode_t)how.mode;
    call->resolve = (unsigned)how.resolve;
    return 0;
}

// no_open_how: has the call look missing from now on.
static int step_no_open_how(struct worker *worker, char **args) {
    looks_missing = true;
    return 0;
}

const struct step open_how_steps[] = {
    {"no_open_how", 0, step_no_open_how},
    {0},
};
