// The sandbox's own TCP servers, found without connecting to them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Whether one of that family can be reached on loopback at that port. False if the kernel can't
// say.
bool listeners_have(int family, uint16_t port);
