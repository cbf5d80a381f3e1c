// Steps that keep a machine's overlay true to the host's folder beneath it, which can change while
// the machine runs. They take notes, as symbolic links, in a folder NOTES that all its runs share.
#pragma once

#include "exec/steps.h"

extern const struct step lower_steps[];
