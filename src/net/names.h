// The made-up address of each name that a sandbox has looked up: one in 198.19.0.0/16, which is set
// aside for testing networks, and a private IPv6 one that ends in the same number. An address never
// passes to another name.
#pragma once

#include "net/dns.h"
#include "net/endpoint.h"

// Makes the table, if there is none yet. Processes forked afterwards see what this one adds.
int names_open(void);

dns_lookup names_look_up;

// The name that has this address, or NULL.
const char *names_find(const struct endpoint *endpoint);

uint32_t names_hash(const char *text);
