#include "broker/patience.h"

#include <signal.h>
#include <stddef.h>
#include <sys/time.h>

static void on_alarm(int signal) {
}

void patience_limit_waits(bool limited) {
    enum { PATIENCE_US = 200 * 1000 };
    struct timeval every = {.tv_usec = limited ? PATIENCE_US : 0};
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    if (limited)
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){every, every}, NULL);
    sigprocmask(limited ? SIG_UNBLOCK : SIG_BLOCK, &alarms, NULL);
}
