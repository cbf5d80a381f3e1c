// Finds a process's descendants in /proc, which must show its own pid namespace.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

void process_tree_visit(void (*visit)(pid_t descendant));

// Signals every descendant, but for the children that `spares` names and all beneath them.
// Returns how many it reached.
int process_tree_signal(int signal, bool (*spares)(pid_t child));
