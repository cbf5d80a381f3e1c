// What the broker acts with. It has every capability in the sandbox's user namespace, and keeps
// them switched off, so that it can do to a file only what its command could.
#pragma once

#include "broker/call.h"
#include "broker/caller.h"

// `capabilities` are the command's own.
void powers_set_up(uint64_t capabilities, bool host_root);

// Whether the user is root on the host.
bool powers_are_roots(void);

// Whether the command may change its user, as in an image.
bool powers_include_other_users(void);

int powers_raise(void);

// Aborts if it can't, since all that the broker did next would have too much power.
void powers_lower(void);

// For a process of powers_fork's, whose caller must still get an answer.
int powers_try_to_lower(void);

// For what may block, or must be done with the caller's ids. Returns 0 in a new process, which ends
// with powers_finish, and in the broker what the call comes to.
long powers_fork(const struct call *call);

// As powers_fork, for what is brief. The broker goes on once that process has ended.
long powers_fork_and_wait(const struct call *call);

// In that process: takes the caller's ids and umask. powers_raise still works afterwards.
int powers_become(const struct caller_identity *identity);

// powers_fork, then powers_become with the caller's identity.
long powers_fork_as_caller(const struct call *call);

_Noreturn void powers_finish(const struct call *call, long result);
