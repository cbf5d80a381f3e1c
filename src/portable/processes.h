// The host's processes, as far as ending a command's tree needs them. Each system has its own way
// to list them: processes_darwin.c on macOS, processes_procfs.c elsewhere.
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct process {
    pid_t pid, parent, session;
    uint64_t started; // with the pid, tells a process from a later one that got its number
};

// Lists the processes that are alive, in an array that the caller frees. NULL if it can't.
struct process *processes_list(size_t *count);
