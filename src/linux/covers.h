// Steps that put pcsh's own text in place of a file in /etc. They come after `enter`.
#pragma once

#include "exec/steps.h"

extern const struct step cover_steps[];
