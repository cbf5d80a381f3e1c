// A worker is a process that reads steps from its channel and carries them out. It decides nothing.
#pragma once

#include "exec/steps.h"

#include <sys/types.h>

// Notes where the command line is in memory, so that workers can blank their copy of it.
void worker_note_arguments(int argc, char **argv);

// Forks a worker into `namespaces`. The caller owns *channel, and reaps the process.
pid_t worker_fork(char **namespaces, int *channel);

// Connects to the socket `name` in `folder`, where a keeper forks a worker. Returns the channel.
int worker_connect(const char *folder, const char *name);

// Turns this process, which has every signal blocked, into a worker.
_Noreturn void worker_serve(int channel);

// Runs the steps in a message, up to the first that fails, and takes over its payload.
int worker_run_steps(struct worker *worker, struct message *batch);

// Runs the rest of the present message's steps.
int worker_run_rest(struct worker *worker);

// Takes the next `count` steps from a worker, and makes them the rest of another's.
int worker_split(struct worker *worker, long count, struct worker *other);

// As worker_run_rest, where the last step must exec or exit.
_Noreturn void worker_finish(struct worker *worker);

// Reports errno as the failure of the present step.
_Noreturn void worker_fail(struct worker *worker);
