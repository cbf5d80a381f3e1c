// The scheduler tends to leave a new task queued behind its parent for longer than a start takes.
// These put it on another CPU, and leave it free to run on any that it could before.
#pragma once

#include <sys/types.h>

void spread_out(pid_t child);

// Starts a thread that is never joined. Returns what pthread_create does.
int spread_thread(void *(*body)(void *));
