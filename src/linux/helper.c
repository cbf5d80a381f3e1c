#include "linux/helper.h"

#include "linux/spread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STACK_SIZE = 32 << 10, CANNOT_EXEC = 126 };

// All that the child uses. It is kept until the child is reaped.
struct helper {
    _Alignas(16) char stack[STACK_SIZE];
    struct helper_command command;
    int shunned_cpu;
    int exec_error;
    pid_t pid;
};

// pcsh runs on beside this, with the same errno. So only the exec may fail here, and no static
// variable may change, as one does in signals_reset.
static int become_helper(void *argument) {
    struct helper *helper = argument;
    char *argv[HELPER_MAX_WORDS + 1] = {helper->command.words[0]};
    for (int i = 1; i < helper->command.count; i++)
        argv[i] = helper->command.words[i];
    spread_away(0, helper->shunned_cpu);
    for (int number = 1; number <= SIGRTMAX; number++)
        if (number != SIGKILL && number != SIGSTOP && (number <= SIGSYS || number >= SIGRTMIN))
            signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    dup2(helper->command.output, STDOUT_FILENO);
    dup2(helper->command.output, STDERR_FILENO);
    execve(argv[0], argv, (char *[]){NULL});
    helper->exec_error = errno;
    return CANNOT_EXEC;
}

struct helper *helper_start(const struct helper_command *command) {
    // This keeps the child's exec from failing, in all but rare cases.
    struct helper *helper = access(command->words[0], X_OK) < 0 ? NULL : malloc(sizeof *helper);
    if (!helper)
        return NULL;
    helper->command = *command;
    helper->exec_error = 0;
    helper->shunned_cpu = command->elsewhere ? sched_getcpu() : -1;
    // pcsh's handlers must not run in the child.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = clone(become_helper, helper->stack + STACK_SIZE, CLONE_VM | SIGCHLD, helper);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (pid < 0) {
        free(helper);
        return NULL;
    }
    // Whichever runs first moves the child. After a setuid exec, the parent no longer may.
    spread_away(pid, helper->shunned_cpu);
    helper->pid = pid;
    return helper;
}

void helper_kill(const struct helper *helper) {
    kill(helper->pid, SIGKILL);
}

bool helper_reap(struct helper *helper, int *exec_error) {
    int status = -1;
    while (waitpid(helper->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    *exec_error = helper->exec_error;
    free(helper);
    spread_return();
    return status == 0;
}
