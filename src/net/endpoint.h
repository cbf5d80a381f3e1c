// An IP address and a port. IPv4 is kept in its mapped form, which is how Java's sockets give it.
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

struct endpoint {
    struct in6_addr ip;
    uint16_t port;
};

union endpoint_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

#define ENDPOINT_V4(a, b, c, d)                                                                    \
    {                                                                                              \
        .s6_addr = { [10] = 0xff, 0xff, a, b, c, d }                                               \
    }

// Returns false for an address of another family, or one that is cut short.
bool endpoint_read(struct endpoint *endpoint, const struct sockaddr *address, socklen_t size);

// The socket's own, whose port is 0 until it is bound.
bool endpoint_of_socket(struct endpoint *endpoint, int socket);

// Where nothing listens on a port of loopback, the kernel may give that very port to the caller.
bool endpoint_is_own_peer(int socket);

// Writes it for a socket of `family`, and returns the size.
socklen_t endpoint_write(const struct endpoint *endpoint, int family, union endpoint_address *out);

bool endpoint_equals(const struct endpoint *one, const struct endpoint *other);

bool endpoint_is_v4(const struct endpoint *endpoint);

// Loopback, or the address of no one, which the kernel takes for it.
bool endpoint_is_loopback(const struct endpoint *endpoint);

// For a TCP socket that will only ever use loopback. BBR, where it is the default, would pace it
// with timers, which costs much and protects nothing.
void endpoint_skip_pacing(int socket);

// Writes "1.2.3.4:80" or "[::1]:80".
void endpoint_text(const struct endpoint *endpoint, char *text, size_t room);
