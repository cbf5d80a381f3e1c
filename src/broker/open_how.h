// openat2 has its flags in memory, where no filter sees them, and where another thread can change
// them before the kernel reads them again. The mounts bound that call like any other, but for root:
// its new file could be setuid.
#pragma once

#include "broker/call.h"
#include "exec/steps.h"

extern const struct step open_how_steps[];

// Makes an open of the call. Returns 0, or else what the call comes to.
long open_how_unpack(struct call *call);
