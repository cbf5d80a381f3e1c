// Carries out trapped calls. Each function returns what its call comes to (see call.h).
#pragma once

#include "broker/call.h"

// open.c
long broker_open(struct call *call);

// reads.c
long broker_read(struct call *call);

// names.c
long broker_create(struct call *call);
long broker_link(struct call *call);
long broker_unlink(struct call *call);

// rename.c
long broker_rename(struct call *call);

// attributes.c
long broker_change(struct call *call);
long broker_access(struct call *call);

// rlimits.c
long broker_limit(struct call *call);

// sockets.c
long broker_bind(struct call *call);
long broker_connect(struct call *call);
long broker_socketcall(struct call *call);
