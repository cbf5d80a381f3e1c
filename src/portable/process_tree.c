#include "portable/process_tree.h"

#include "portable/processes.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

// TERM may end a parent and spare its child, which nothing then ties to this process but this list.
static struct process *known;
static size_t known_count;

static bool was_known(const struct process *process) {
    for (size_t i = 0; i < known_count; i++)
        if (known[i].pid == process->pid && known[i].started == process->started)
            return true;
    return false;
}

static bool belongs(const struct process *process, const struct process *members, size_t count) {
    pid_t self = getpid();
    if (process->pid == self)
        return false;
    if (process->parent == self || process->session == self || was_known(process))
        return true;
    for (size_t i = 0; i < count; i++)
        if (members[i].pid == process->parent || members[i].pid == process->session)
            return true;
    return false;
}

// Moves the tree's members to the front, and returns how many there are.
static size_t gather(struct process *list, size_t count) {
    size_t members = 0;
    for (size_t before = count + 1; before != members;) {
        before = members;
        for (size_t i = members; i < count; i++) {
            if (!belongs(&list[i], list, members))
                continue;
            struct process member = list[i];
            list[i] = list[members];
            list[members++] = member;
        }
    }
    return members;
}

int process_tree_signal(int signal) {
    size_t count;
    struct process *list = processes_list(&count);
    if (!list)
        return 0;
    count = gather(list, count);
    free(known);
    known = list;
    known_count = count;
    int signalled = 0;
    for (size_t i = 0; i < count; i++)
        signalled += kill(list[i].pid, signal) == 0;
    return signalled;
}
