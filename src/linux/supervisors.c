#include "linux/supervisors.h"

#include "linux/process_tree.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

enum { SWEEP_AGAIN_MS = 10 };

static pid_t *supervisors;
static size_t count;
static bool has_orphans;

bool supervisors_has(pid_t pid) {
    for (size_t i = 0; i < count; i++)
        if (supervisors[i] == pid)
            return true;
    return false;
}

static void forget(pid_t pid) {
    for (size_t i = 0; i < count; i++)
        if (supervisors[i] == pid)
            supervisors[i] = supervisors[--count];
}

pid_t supervisors_add(pid_t (*start)(int), int argument) {
    pid_t *grown = realloc(supervisors, (count + 1) * sizeof *grown);
    if (!grown)
        return -1;
    supervisors = grown;
    pid_t pid = start(argument);
    if (pid > 0)
        supervisors[count++] = pid;
    return pid;
}

bool supervisors_remain(void) {
    return count > 0;
}

void supervisors_reap(void) {
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0;) {
        if (WIFSTOPPED(status)) {
            kill(pid, SIGKILL);
        } else {
            has_orphans |= WIFSIGNALED(status);
            forget(pid);
        }
    }
}

int supervisors_sweep(void) {
    has_orphans = has_orphans && process_tree_signal(SIGKILL, supervisors_has) > 0;
    return has_orphans ? SWEEP_AGAIN_MS : -1;
}
