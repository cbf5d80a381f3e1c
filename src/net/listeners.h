// The sandbox's own TCP servers, found without connecting to them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether one would take a connection to that family's address of `localhost`, at that port. False
// if the kernel can't say.
bool listeners_have(int family, uint16_t port);
