// The scheduler tends to leave a new or woken task queued behind the one that made or woke it, for
// longer than a start takes, although another CPU is idle. These put it on another CPU, and leave
// it free to run on any that it could before.
#pragma once

#include <sys/types.h>

// For a child that soon ends: keeps it off that CPU for good. With -1 this does nothing.
void spread_away(pid_t pid, int cpu);

// Starts a thread in a worker, never to be joined. Returns what pthread_create does.
int spread_thread(void *(*body)(void *), int channel);

// Holds that thread to the worker's CPU, just before the worker wakes it and waits for it.
void spread_recall_thread(void);

// In the thread, once it is awake: gives it all of the worker's CPUs again.
void spread_release_thread(void);

// Forks a worker that keeps off this process's CPU while it waits for this process's steps.
pid_t spread_fork_worker(unsigned long clone_flags);

// Goes back to the CPU that the last such worker keeps off, after a wake-up from another.
void spread_return(void);

// A client names its end of a channel after its CPU, for spread_fork_worker_for.
void spread_name_channel(int channel);

// Forks a worker that keeps off the CPU of the channel's client while it waits for steps.
pid_t spread_fork_worker_for(int channel);

// Waits until the channel can be read. A worker of the above calls this before anything else.
void spread_await(int channel);
