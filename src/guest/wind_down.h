// Gives the guest's processes their chance to save when the machine stops. The host keeps the time.
#pragma once

#include <stdbool.h>

// Sends TERM to all of them.
void wind_down_begin(void);

// Whether a second has passed, and all that are left have ignored TERM all along, as an
// interactive shell does.
bool wind_down_is_in_vain(void);
