// The addresses that a sandbox's loopback has beside the usual two. With them the made-up IPv4
// addresses are local, and glibc's AI_ADDRCONFIG, which ignores 127.0.0.1 and ::1, finds a network.
#pragma once

#include "net/endpoint.h"

extern const struct in6_addr interface_v4, interface_v6;

// Needs CAP_NET_ADMIN. Adding them again does no harm.
void interface_add_addresses(void);

bool interface_has(const struct endpoint *endpoint);
