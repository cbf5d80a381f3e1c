// The steps of a pull. Their worker has a user and a mount namespace. After `unpack`, it can reach
// nothing but the layer.
#pragma once

#include "exec/steps.h"

extern const struct step unpack_steps[];
