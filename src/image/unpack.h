// The step that unpacks one layer of an image. Its worker has a user and a mount namespace, and can
// reach nothing but the layer afterwards.
#pragma once

#include "exec/steps.h"

extern const struct step unpack_steps[];
