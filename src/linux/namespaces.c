#include "linux/namespaces.h"

#include "exec/fd.h"

#include <errno.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

static const struct {
    const char *name;
    int flag;
} kinds[] = {
    {"user", CLONE_NEWUSER}, {"mount", CLONE_NEWNS}, {"pid", CLONE_NEWPID},
    {"ipc", CLONE_NEWIPC},   {"uts", CLONE_NEWUTS},  {"cgroup", CLONE_NEWCGROUP},
};

int namespace_flags(char **names) {
    int flags = 0;
    for (; *names; names++) {
        size_t i = 0;
        while (strcmp(kinds[i].name, *names) != 0) {
            if (++i == sizeof kinds / sizeof *kinds) {
                errno = EINVAL;
                return -1;
            }
        }
        flags |= kinds[i].flag;
    }
    return flags;
}

// unshare NAMESPACE...
static int step_unshare(struct worker *worker, char **args) {
    int flags = namespace_flags(args);
    return flags < 0 ? -1 : unshare(flags);
}

// network: moves into a new network namespace that has only loopback.
static int step_network(struct worker *worker, char **args) {
    struct ifreq request = {.ifr_name = "lo", .ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING};
    SCOPED_FD int handle = unshare(CLONE_NEWNET) < 0 ? -1 : socket(AF_UNIX, SOCK_DGRAM, 0);
    return handle < 0 ? -1 : ioctl(handle, SIOCSIFFLAGS, &request);
}

// hostname NAME
static int step_hostname(struct worker *worker, char **args) {
    return sethostname(args[0], strlen(args[0]));
}

// cpus COUNT SEED: keeps to that many of the allowed CPUs, from one that SEED picks.
static int step_cpus(struct worker *worker, char **args) {
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) < 0)
        return -1;
    long allowed = CPU_COUNT(&set);
    long wanted = strtol(args[0], NULL, 10);
    long position = strtol(args[1], NULL, 10);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &set) && position++ % allowed >= wanted)
            CPU_CLR(cpu, &set);
    return sched_setaffinity(0, sizeof set, &set);
}

// affinity [CPU]...
static int step_affinity(struct worker *worker, char **args) {
    cpu_set_t set;
    CPU_ZERO(&set);
    for (; *args; args++)
        CPU_SET(strtoul(*args, NULL, 10), &set);
    return sched_setaffinity(0, sizeof set, &set);
}

const struct step namespace_steps[] = {
    {"affinity", 0, step_affinity}, {"unshare", 1, step_unshare}, {"network", 0, step_network},
    {"hostname", 1, step_hostname}, {"cpus", 2, step_cpus},       {0},
};
