// The lock that says whether a machine runs. The kernel drops it with its holder, so no stored pid
// is ever believed.
#pragma once

#include "exec/steps.h"

#include <sys/types.h>

extern const struct step keeper_lock_steps[];

// What the `lock` step opened.
int keeper_lock_descriptor(void);

// The process that holds the lock file: 0 if the machine is stopped, and -1 if it runs but its
// keeper can't be named, because that is exiting or in a pid namespace out of sight.
pid_t keeper_find(const char *lock);

// Signals the process that holds the lock file, never one that took over its pid. Returns a
// descriptor that is readable once the whole machine is gone, or -1 with ESRCH.
int keeper_signal(const char *lock, int signal);
