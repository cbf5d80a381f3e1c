#include "exec/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <stddef.h>

static bool is_prepared;

void signals_prepare_reset(void) {
    for (int number = 1; number < NSIG && !is_prepared; number++)
        if (number != SIGCHLD)
            signal(number, SIG_DFL);
    is_prepared = true;
}

void signals_reset(void) {
    signals_prepare_reset();
    signal(SIGCHLD, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}
