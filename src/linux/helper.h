// Starts a short-lived system program with no supervisor. A fork would copy pcsh's page tables, and
// posix_spawn would wait for the exec, so the child shares pcsh's memory until then.
#pragma once

#include <stdbool.h>

enum { HELPER_MAX_WORDS = 16, HELPER_MAX_WORD = 64 };

struct helper_command {
    char words[HELPER_MAX_WORDS][HELPER_MAX_WORD];
    int count;
    int output;     // becomes its stdout and stderr
    bool elsewhere; // whether it keeps off the caller's CPU
};

struct helper;

struct helper *helper_start(const struct helper_command *command);

void helper_kill(const struct helper *helper);

// Waits for it, frees it, and returns whether it succeeded. `exec_error` is 0 unless it never ran.
bool helper_reap(struct helper *helper, int *exec_error);
