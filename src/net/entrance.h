// Where a sandbox's connections to the outside really end: a listener on a spare port of its own
// loopback. So no socket of the host's network is ever inside, and no usual port is taken.
#pragma once

#include "net/endpoint.h"

// Connects `client`, an unconnected TCP socket that doesn't block, to the entrance. Returns the far
// end, which resets the connection when it is closed. Whoever else has connected is reset.
int entrance_admit(int client, int family, const struct endpoint *wanted);

// Whether it has that port, which a server of the host's may have too.
bool entrance_has_port(uint16_t wanted);

// What to wait on before entrance_turn_away, or -1.
int entrance_descriptor(void);

// Resets the connections that the broker didn't make.
void entrance_turn_away(void);
