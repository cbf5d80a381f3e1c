// The steps that turn a native sandbox into the home of a VM, and that run a command in one.
#pragma once

#include "exec/steps.h"

extern const struct step vm_steps[];

// Connects to the hub that listens in a folder of the host's.
int vm_connect(const char *folder);

// vm_attach FOLDER WORD...: has the guest run what the words describe, and stands in for it: with
// its streams, its signals and its end. The detail of a failure is that of FRAME_FAILED.
int vm_attach(struct worker *worker, char **args);
