// The steps that every platform has.
#pragma once

#include "exec/steps.h"

extern const struct step basic_steps[];
