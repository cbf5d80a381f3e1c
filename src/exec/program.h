#pragma once

#include <stdbool.h>

// Call it after `execvp` has failed. Whether the program is there all the same, so that what is
// missing is its interpreter. Leaves the cause in errno.
bool program_lacks_interpreter(const char *name);
