#pragma once

#include <stdbool.h>

// While this is on, a timer interrupts whatever the broker waits for, with EINTR.
void patience_limit_waits(bool limited);
