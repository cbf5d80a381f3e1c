// For the first process of a machine, whose children each supervise a run. A command that kills or
// stops its own supervisor must not outlive its timeout that way.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

// Forks by `start(argument)`, and remembers the child. Returns as fork does.
pid_t supervisors_add(pid_t (*start)(int), int argument);

bool supervisors_has(pid_t pid);
bool supervisors_remain(void);

// After a SIGCHLD.
void supervisors_reap(void);

// Kills what has lost its supervisor. Returns the ms after which to call it again, or -1.
int supervisors_sweep(void);
