#include "linux/spread.h"

#include "exec/fd.h"

#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

// Not the user's limit, which can be any size. `execvp` may put a pointer to each word here, and
// the kernel takes at most 6 MiB of them.
enum { STACK_SIZE = 8 << 20 };

struct cpus {
    cpu_set_t allowed, others;
    bool has_others;
};

// The CPU that sends a worker's steps, as the worker and its sender both remember it.
static int senders_cpu = -1;
// In a worker: what it is held to just now.
static struct cpus held;
// In a worker: its second thread, and the CPUs that it gets back.
static pthread_t thread;
static struct cpus recalled;

// The CPUs that this thread may use, and those of them that are not `cpu`.
static struct cpus apart_from(int cpu) {
    struct cpus found = {0};
    if (cpu >= 0 && sched_getaffinity(0, sizeof found.allowed, &found.allowed) == 0) {
        found.others = found.allowed;
        CPU_CLR(cpu, &found.others);
        found.has_others = CPU_COUNT(&found.others) > 0;
    }
    return found;
}

static void hold(pid_t pid, const struct cpus *cpus) {
    if (cpus->has_others)
        sched_setaffinity(pid, sizeof cpus->others, &cpus->others);
}

static void release(pid_t pid, const struct cpus *cpus) {
    if (cpus->has_others)
        sched_setaffinity(pid, sizeof cpus->allowed, &cpus->allowed);
}

void spread_away(pid_t pid, int cpu) {
    struct cpus cpus = apart_from(cpu);
    hold(pid, &cpus);
}

int spread_thread(void *(*body)(void *), int channel) {
    // With no steps waiting, their sender is the one that is behind, and must not be held up.
    struct cpus cpus = apart_from(fd_available(channel) > 0 ? sched_getcpu() : senders_cpu);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool spreads = cpus.has_others &&
                   pthread_attr_setaffinity_np(&attributes, sizeof cpus.others, &cpus.others) == 0;
    int error = pthread_create(&thread, &attributes, body, NULL);
    pthread_attr_destroy(&attributes);
    return error || !spreads ? error
                             : pthread_setaffinity_np(thread, sizeof cpus.allowed, &cpus.allowed);
}

void spread_recall_thread(void) {
    cpu_set_t here;
    CPU_ZERO(&here);
    CPU_SET(sched_getcpu(), &here);
    recalled = apart_from(sched_getcpu());
    if (recalled.has_others)
        pthread_setaffinity_np(thread, sizeof here, &here);
}

void spread_release_thread(void) {
    release(0, &recalled);
}

// The worker releases itself at its first steps, which this process sends only afterwards.
pid_t spread_fork_worker(unsigned long clone_flags) {
    senders_cpu = sched_getcpu();
    struct cpus cpus = apart_from(senders_cpu);
    pid_t pid = (pid_t)syscall(SYS_clone, clone_flags, NULL, NULL, NULL, NULL);
    if (pid > 0)
        hold(pid, &cpus);
    else if (pid == 0)
        held = cpus;
    return pid;
}

void spread_return(void) {
    struct cpus cpus = apart_from(sched_getcpu() == senders_cpu ? -1 : senders_cpu);
    CPU_XOR(&cpus.others, &cpus.others, &cpus.allowed);
    hold(0, &cpus);
    release(0, &cpus);
}

// An abstract name, which the other end can read without waiting for a message.
void spread_name_channel(int channel) {
    struct sockaddr_un name = {.sun_family = AF_UNIX};
    int length = snprintf(name.sun_path + 1, sizeof name.sun_path - 1, "%d pcsh %d %d",
                          sched_getcpu(), getpid(), channel);
    (void)!bind(channel, (struct sockaddr *)&name,
                offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static int clients_cpu(int channel) {
    struct sockaddr_un name = {0};
    socklen_t size = sizeof name - 1;
    bool is_named = getpeername(channel, (struct sockaddr *)&name, &size) == 0 && name.sun_path[1];
    return is_named ? (int)strtol(name.sun_path + 1, NULL, 10) : -1;
}

// Here the steps may have come already, so the worker must be held from its birth.
pid_t spread_fork_worker_for(int channel) {
    int cpu = clients_cpu(channel);
    struct cpus cpus = apart_from(cpu);
    hold(0, &cpus);
    pid_t pid = fork();
    if (pid == 0) {
        senders_cpu = cpu;
        held = cpus;
    } else {
        release(0, &cpus);
    }
    return pid;
}

void spread_await(int channel) {
    struct pollfd steps = {.fd = channel, .events = POLLIN};
    if (!held.has_others && senders_cpu >= 0 && poll(&steps, 1, 0) == 0) {
        held = apart_from(senders_cpu);
        hold(0, &held);
    }
    if (held.has_others)
        poll(&steps, 1, -1);
    release(0, &held);
    held.has_others = false;
}
