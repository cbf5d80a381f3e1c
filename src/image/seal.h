// Shows a source that a sandbox may have prepared to a program on the host.
#pragma once

#include "exec/steps.h"

// seal SOURCE TARGET: mounts SOURCE, whose path holds no link, so that no link in it is followed.
int seal_step(struct worker *worker, char **args);
