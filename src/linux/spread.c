#include "linux/spread.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>

// Not the user's limit, which can be any size. `execvp` may put a pointer to each word here, and
// the kernel takes at most 6 MiB of them.
enum { STACK_SIZE = 8 << 20 };

// The CPUs that this thread may use, and those of them that it is not on now, if there are any.
static bool find_others(cpu_set_t *allowed, cpu_set_t *others) {
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof *allowed, allowed) < 0)
        return false;
    *others = *allowed;
    CPU_CLR(here, others);
    return CPU_COUNT(others) > 0;
}

void spread_out(pid_t child) {
    cpu_set_t allowed;
    cpu_set_t others;
    if (find_others(&allowed, &others) && sched_setaffinity(child, sizeof others, &others) == 0)
        sched_setaffinity(child, sizeof allowed, &allowed);
}

int spread_thread(void *(*body)(void *)) {
    cpu_set_t allowed;
    cpu_set_t others;
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    bool spreads = find_others(&allowed, &others) &&
                   pthread_attr_setaffinity_np(&attributes, sizeof others, &others) == 0;
    int error = pthread_create(&thread, &attributes, body, NULL);
    pthread_attr_destroy(&attributes);
    return error || !spreads ? error : pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}
