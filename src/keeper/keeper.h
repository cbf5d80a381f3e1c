// The keeper is a running machine's first process. It holds the machine's namespaces, mounts and
// lock, and forks a worker for each connection to its socket.
#pragma once

#include "exec/steps.h"

extern const struct step keeper_steps[];

// Becomes the keeper if the `keep` step started this program, and otherwise returns.
void keeper_run_if_named(int argc, char **argv);
