#include "linux/launcher.h"

#include "exec/signals.h"
#include "exec/worker.h"
#include "linux/confine.h"
#include "linux/spread.h"

#include <errno.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

struct order {
    void (*child)(void *);
    void *argument;
    bool at_once;
    pid_t pid;
    int error;
};

static struct {
    bool exists;
    struct worker worker;
    sem_t ordered, done;
    struct order order;
} launcher;

static void carry_out(struct order *order) {
    // NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    pid_t pid = order->at_once ? vfork() : _Fork();
    if (pid == 0)
        order->child(order->argument);
    // NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
    order->pid = pid;
    order->error = errno;
}

static void wait_for(sem_t *event) {
    while (sem_wait(event) < 0)
        continue;
}

_Noreturn static void *launch(void *unused) {
    if (worker_run_rest(&launcher.worker) < 0)
        worker_fail(&launcher.worker);
    signals_prepare_reset();
    wait_for(&launcher.ordered);
    spread_release_thread();
    carry_out(&launcher.order);
    sem_post(&launcher.done);
    // If this thread ended, a command that has asked to die with its parent would.
    confine_set_capabilities(0, 0);
    for (;;)
        pause();
}

pid_t launcher_spawn(void (*child)(void *), void *argument, bool at_once) {
    launcher.order = (struct order){.child = child, .argument = argument, .at_once = at_once};
    if (launcher.exists) {
        spread_recall_thread();
        sem_post(&launcher.ordered);
        wait_for(&launcher.done);
    } else {
        carry_out(&launcher.order);
    }
    errno = launcher.order.error;
    return launcher.order.pid;
}

// aside COUNT: starts the launcher, which runs the next COUNT steps. It has the
// namespaces and the cgroups that the worker has now. Nobody serves a trapped call until the exec.
static int step_aside(struct worker *worker, char **args) {
    struct worker rest = *worker;
    errno = EPROTO;
    if (launcher.exists || worker_split(&rest, strtol(args[0], NULL, 10), &launcher.worker) < 0)
        return -1;
    // A heap of the thread's own would cost more than all that it allocates.
    mallopt(M_ARENA_MAX, 1);
    sem_init(&launcher.ordered, 0, 0);
    sem_init(&launcher.done, 0, 0);
    if ((errno = spread_thread(launch, worker->channel)) != 0)
        return -1;
    launcher.exists = true;
    *worker = rest;
    return 0;
}

const struct step launcher_steps[] = {
    {"aside", 1, step_aside},
    {0},
};
