// The supervisor is a command's parent. It keeps the time, and ends the command's whole tree on a
// timeout, on request, or when pcsh goes away. It stays until the last descendant has ended.
#pragma once

#include "exec/steps.h"

#include <stdint.h>
#include <sys/types.h>

struct supervisor_options {
    int64_t timeout_ms; // 0 for none
    int64_t grace_ms;   // from the first signal to KILL
    bool linger;        // whether background children may outlive the command
    bool any_user;      // whether the command may change user
    bool at_once;       // whether the steps that are left lead straight to an exec
};

// Has a child run the steps that are left. Returns only on failure.
int supervisor_spawn(struct worker *worker, const struct supervisor_options *options);

// Forks the supervisor. The child doesn't hold the run's output open, however long it lasts.
pid_t supervisor_fork(void);

// For an attendant that waits: whether the supervisor has to end the run.
bool supervisor_is_due(void);
