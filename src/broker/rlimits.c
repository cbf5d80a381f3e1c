// The kernel lets a command lower the limits of any process of its user's. A supervisor or a keeper
// with no descriptors to spare could end nothing.

#include "broker/caller.h"
#include "broker/operations.h"

#include <errno.h>
#include <linux/capability.h>

static int identify(pid_t thread, struct caller_identity *identity) {
    return caller_identify(&(struct call){.notice.pid = (unsigned)thread}, identity);
}

long broker_limit(struct call *call) {
    struct caller_identity target;
    pid_t thread = (pid_t)call->values[0];
    if (thread == 0)
        return CALL_CONTINUE;
    // Limits are the whole process's, and the launcher thread has no capabilities.
    if (identify(thread, &target) < 0 || identify(target.process, &target) < 0)
        return -ESRCH;
    return target.capabilities >> CAP_SYS_ADMIN & 1 ? -EPERM : CALL_CONTINUE;
}
