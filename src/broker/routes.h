// Sends a command's TCP connections to the sandbox's own servers, or out through the relay.
//
// Lua says which targets are allowed. A yes is remembered for the run, so that only the first
// connection to a target waits for it.
#pragma once

#include "broker/call.h"

#include <sys/socket.h>

// Gives loopback its further addresses, at the first sign that the command uses the network.
void routes_prepare(void);

// As direct_connect, for a socket of the family AF_INET or AF_INET6.
long routes_connect(struct call *call, int socket, int family, const struct sockaddr *address,
                    socklen_t size);

// Lets the command have a port below 1024. Returns what the call comes to.
long routes_bind(int socket, const struct sockaddr *address, socklen_t size);
