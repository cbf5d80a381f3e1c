#include "linux/spread.h"

bool spread_other_cpus(cpu_set_t *others) {
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof *others, others) < 0)
        return false;
    CPU_CLR(here, others);
    return CPU_COUNT(others) > 0;
}

void spread_out(pid_t child) {
    cpu_set_t allowed;
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && spread_other_cpus(&others) &&
        sched_setaffinity(child, sizeof others, &others) == 0)
        sched_setaffinity(child, sizeof allowed, &allowed);
}
