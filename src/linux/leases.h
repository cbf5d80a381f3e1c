// A machine's mount points outlast their runs, and would then pass for the host's files. Removing
// one takes it away from every run that has a mount on it, so each run leases those that it uses.
#pragma once

#include "exec/steps.h"

extern const struct step lease_steps[];
