// Names as a file system that ignores case compares them.
#pragma once

#include <stdbool.h>

// Whether some such file system could take the name for one that the glob matches. It errs towards
// yes, and knows the other spellings of ASCII alone.
bool folded_name_fits(const char *glob, const char *name);
