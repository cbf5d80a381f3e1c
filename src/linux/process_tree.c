#include "linux/process_tree.h"

#include <dirent.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct pids {
    pid_t *items;
    size_t count, room;
};

static void append(struct pids *pids, pid_t pid) {
    if (pids->count == pids->room) {
        size_t room = pids->room ? pids->room * 2 : 64;
        pid_t *grown = realloc(pids->items, room * sizeof *grown);
        if (!grown)
            return;
        pids->items = grown;
        pids->room = room;
    }
    pids->items[pids->count++] = pid;
}

static void append_children(struct pids *pids, pid_t parent, bool (*spares)(pid_t)) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "/proc/%d/task", parent);
    DIR *threads = opendir(path);
    if (!threads)
        return;
    char *word = NULL;
    size_t room = 0;
    for (struct dirent *thread; (thread = readdir(threads));) {
        snprintf(path, sizeof path, "/proc/%d/task/%s/children", parent, thread->d_name);
        FILE *children = thread->d_name[0] == '.' ? NULL : fopen(path, "re");
        if (!children)
            continue;
        while (getdelim(&word, &room, ' ', children) > 0) {
            pid_t child = (pid_t)strtol(word, NULL, 10);
            if (child > 1 && !(spares && spares(child)))
                append(pids, child);
        }
        fclose(children);
    }
    free(word);
    closedir(threads);
}

// Under another namespace's /proc, the numbers would name strangers.
static bool proc_is_ours(void) {
    char self[16] = "";
    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

static struct pids descendants(bool (*spares)(pid_t child)) {
    struct pids found = {0};
    if (proc_is_ours())
        append_children(&found, getpid(), spares);
    for (size_t i = 0; i < found.count; i++)
        append_children(&found, found.items[i], NULL);
    return found;
}

void process_tree_visit(void (*visit)(pid_t descendant)) {
    struct pids found = descendants(NULL);
    for (size_t i = 0; i < found.count; i++)
        visit(found.items[i]);
    free(found.items);
}

int process_tree_signal(int signal, bool (*spares)(pid_t child)) {
    // All are listed first: a process that dies leaves its children to a reaper, and one that
    // passes the signal on may end another that has yet to be looked at.
    struct pids found = descendants(spares);
    for (size_t i = 0; i < found.count; i++)
        kill(found.items[i], signal);
    free(found.items);
    return (int)found.count;
}
