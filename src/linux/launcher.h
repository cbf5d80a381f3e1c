// The launcher is a second thread of a worker, and the one that the command is spawned from. What a
// thread has for itself, and its child inherits, is made ready there while the worker mounts: the
// network namespace and the seccomp filters, which take as long as all the mounts.
#pragma once

#include "exec/steps.h"

#include <sys/types.h>

extern const struct step launcher_steps[];

// As platform_spawn. Without a launcher, the calling thread spawns.
pid_t launcher_spawn(void (*child)(void *), void *argument, bool at_once);
