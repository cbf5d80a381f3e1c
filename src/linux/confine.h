// Steps that take privileges away for good, just before a command starts.
#pragma once

#include "exec/steps.h"

#include <stdint.h>

extern const struct step confine_steps[];

// Sets the effective, permitted and inheritable capabilities from a mask.
int confine_set_capabilities(uint64_t mask, uint64_t inheritable);
