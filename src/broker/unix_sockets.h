// Sockets with a path. A read-only mount doesn't stop `connect`, so the broker notes each socket
// that the sandbox binds, and connects only to those and to the ones that Lua opened.
#pragma once

#include "broker/call.h"
#include "exec/steps.h"

#include <sys/un.h>

extern const struct step unix_socket_steps[];

// `socket` is the broker's copy of the caller's. `path` is the address as text.
long unix_sockets_bind(struct call *call, int socket, const char *path);
long unix_sockets_connect(struct call *call, int socket, const char *path);
