// Turns a DNS query into its reply. It does no input or output, and keeps nothing.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { DNS_MAX_NAME = 253, DNS_MAX_PACKET = 512 };

enum dns_result { DNS_FOUND = 0, DNS_FAILED = 2, DNS_NO_SUCH_NAME = 3 };

// `name` is in lower case, with no final dot, and holds only letters, digits, `-`, `_` and dots.
// An IPv4 address goes into the last four bytes.
typedef enum dns_result dns_lookup(const char *name, bool v6, uint8_t address[16]);

// Returns the size of the reply, or 0 where none is due.
size_t dns_reply(const uint8_t *query, size_t size, uint8_t reply[DNS_MAX_PACKET],
                 dns_lookup *lookup);
