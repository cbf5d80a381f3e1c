// Steps that make namespaces and furnish them.
#pragma once

#include "exec/steps.h"

extern const struct step namespace_steps[];

// The clone flags for NULL-ended names such as "user" and "net", or -1 if one is unknown.
int namespace_flags(char **names);
