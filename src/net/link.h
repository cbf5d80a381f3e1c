// A supervisor's links to the two helpers outside the sandbox. Each is a Unix socket that carries
// the messages of exec/channel.h, and a helper ends when its links are closed.
//
// The relay gets LINK_DIAL, and once pcsh is gone, questions. It sends answers, and reports for
// pcsh, which are questions with the number 0. A publisher gets LINK_NAMESPACES.
#pragma once

#include "exec/steps.h"

enum link_kind {
    LINK_SETTINGS = 128,   // from pcsh; payload: JSON
    LINK_DIAL = 129,       // carries a connection's far end; payload: HOST:PORT
    LINK_NAMESPACES = 130, // carries the sandbox's user and network namespaces
    LINK_WELCOME = 131,    // from a publisher, which stays for as long as this link does
};

extern const struct step link_steps[];

// Takes over the link to the relay.
void link_adopt(int relay);

// -1 while there is no relay.
int link_descriptor(void);

// Hands the relay a copy of `connection`.
int link_dial(int connection, const char *target);
