// Steps for overlay file systems. Their paths are on the host, and hold no links.
#pragma once

#include "exec/steps.h"

extern const struct step overlay_steps[];
