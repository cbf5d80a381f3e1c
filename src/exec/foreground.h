// Job control of a command on its own terminal, for a supervisor and for a guest's run.
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

// `terminal` is -1 if it has none.
static inline void foreground_resume(int terminal, pid_t command, bool has_keys) {
    // A shell inside hands the terminal to its own jobs; leave that as it is.
    if (terminal >= 0 && (!has_keys || tcgetpgrp(terminal) == getpgrp()))
        tcsetpgrp(terminal, has_keys ? command : getpgrp());
    kill(-command, SIGCONT);
}

// As a key would: a shell inside has handed the terminal to its job.
static inline void foreground_signal(int terminal, pid_t command, int signal) {
    pid_t group = tcgetpgrp(terminal);
    kill(group > 1 && group != getpgrp() ? -group : -command, signal);
}
