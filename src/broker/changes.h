// Makes the change that a call asks for in a file's mode, times, size or extended attributes.
#pragma once

#include "broker/call.h"

// Nothing is judged here. Returns what the call comes to.
long changes_apply(const struct call *call, int file);

// The size that a call to truncate asks for.
int64_t changes_size(const struct call *call);
