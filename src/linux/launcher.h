// The launcher is a second thread of a worker, and the one that the command is spawned from. The
// command inherits that thread's seccomp filters, so they are loaded there while the worker mounts.
#pragma once

#include "exec/steps.h"

#include <sys/types.h>

extern const struct step launcher_steps[];

// As platform_spawn. Without a launcher, the calling thread spawns.
pid_t launcher_spawn(void (*child)(void *), void *argument, bool at_once);
