// Every run has its own broker, and one must not move a folder while another writes by its old
// name, nor take a file's name away while another counts them. So all of a user's share a lock.
#pragma once

#include "broker/call.h"

int write_lock_open(const char *host_folder);

// Names the call that the lock is taken for from now on. A wait for it fails with EINTR once
// the caller or the run ends, or at a Ctrl-C.
void write_lock_serve(const struct call *call);

// A call that moves or counts names takes it alone.
int write_lock_take(bool alone);
void write_lock_release(void);
