// Steps that take privileges away for good, just before a command starts.
#pragma once

#include "exec/steps.h"

#include <stdint.h>

extern const struct step confine_steps[];

// Sets the effective, permitted and inheritable capabilities from a mask.
int confine_set_capabilities(uint64_t mask, uint64_t inheritable);

// Switches on those of the permitted capabilities that are in the mask, and the others off.
int confine_set_effective(uint64_t mask);

// Keeps programs that are started from here from ever having any capability but these.
int confine_bound_capabilities(uint64_t kept);

// From NULL-ended numbers in decimal.
uint64_t confine_capability_mask(char **numbers);

// Loads the named filter, and returns what seccomp does.
int confine_load_filter(const char *name, unsigned flags);

long confine_landlock_version(void);
