// Starts a short-lived system program with no supervisor. A fork would copy pcsh's page tables, and
// posix_spawn would wait for the exec, so the child shares pcsh's memory until then.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum { HELPER_MAX_WORDS = 16, HELPER_MAX_WORD = 64 };

struct helper_command {
    char words[HELPER_MAX_WORDS][HELPER_MAX_WORD];
    int count;
    int output;     // becomes its stdout and stderr
    bool elsewhere; // whether it keeps off the caller's CPU
};

pid_t helper_start(const struct helper_command *command);

// Waits for it, and returns whether it succeeded. `exec_error` is 0 unless it never started.
bool helper_reap(pid_t pid, int *exec_error);
