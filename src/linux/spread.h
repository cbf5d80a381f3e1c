// The scheduler tends to leave a new task queued behind its parent for longer than a start takes.
#pragma once

#include <sched.h>
#include <stdbool.h>

// The CPUs that this thread may use, and is not on now. Returns whether there are any.
bool spread_other_cpus(cpu_set_t *others);

// Moves a new child to one of those, and leaves it free to run on any that it could before.
void spread_out(pid_t child);
