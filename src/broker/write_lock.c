#include "broker/write_lock.h"

#include "broker/caller.h"
#include "broker/patience.h"
#include "exec/fd.h"
#include "exec/supervisor.h"
#include "linux/mounts.h"

#include <errno.h>
#include <signal.h>
#include <sys/file.h>

static int lock = -1;
static bool locked;
static const struct call *served;

int write_lock_open(const char *host_folder) {
    SCOPED_FD int folder = mounts_open_host(host_folder);
    if (folder >= 0)
        lock = openat(folder, ".", O_RDONLY | O_CLOEXEC);
    return lock < 0 ? -1 : 0;
}

void write_lock_serve(const struct call *call) {
    served = call;
}

static bool is_worth_waiting(void) {
    struct caller_identity caller;
    bool has_ctrl_c = caller_identify(served, &caller) == 0 && caller.signals & 1U << (SIGINT - 1);
    bool is_worth = !has_ctrl_c && call_is_waiting(served) && !supervisor_is_due();
    errno = EINTR;
    return is_worth;
}

// Its holder may be stuck, as on a dead network mount, and this run must still be able to end.
static int await_lock(int kind) {
    int result;
    patience_limit_waits(true);
    do
        result = flock(lock, kind);
    while (result < 0 && errno == EINTR && is_worth_waiting());
    patience_limit_waits(false);
    return result;
}

int write_lock_take(bool alone) {
    int kind = alone ? LOCK_EX : LOCK_SH;
    if (!locked)
        locked = flock(lock, kind | LOCK_NB) == 0 || await_lock(kind) == 0;
    return locked ? 0 : -1;
}

void write_lock_release(void) {
    if (locked)
        flock(lock, LOCK_UN);
    locked = false;
}
