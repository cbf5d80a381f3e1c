// The keeper is a running machine's first process. It holds the machine's namespaces, mounts and
// lock, and forks a worker for each connection to its socket.
#pragma once

#include "exec/steps.h"

#include <sys/types.h>

extern const struct step keeper_steps[];

// Becomes the keeper if the `keep` step started this program, and otherwise returns.
void keeper_run_if_named(int argc, char **argv);

// The process that holds the lock file: 0 if the machine is stopped, and -1 if it runs but its
// keeper can't be named, because that is exiting or in a pid namespace out of sight.
pid_t keeper_find(const char *lock);

// Signals the process that holds the lock file, never one that took over its pid. Returns a
// descriptor that is readable once the whole machine is gone, or -1 with ESRCH.
int keeper_signal(const char *lock, int signal);
