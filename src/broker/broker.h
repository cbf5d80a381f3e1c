// The broker runs in a command's supervisor, and serves the calls that the filter traps.
//
// It only grants. A folder with deny rules is mounted read-only and the broker writes there for the
// command, so if it dies, or is raced, the command gets less, never more.
#pragma once

#include "exec/steps.h"

extern const struct step broker_steps[];
