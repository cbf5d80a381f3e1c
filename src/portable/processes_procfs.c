#include "portable/processes.h"

#ifndef __APPLE__

#include "exec/fd.h"

#include <fcntl.h>
#include <glob.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Counted from the state, which follows the name. See proc(5).
enum { PARENT = 1, SESSION = 3, STARTED = 19 };

static bool read_process(const char *path, struct process *process) {
    char text[1024] = "";
    SCOPED_FD int file = open(path, O_RDONLY | O_CLOEXEC);
    char *cursor = file >= 0 && read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    if (!cursor || cursor[2] == 'Z')
        return false;
    cursor += strlen(") S");
    long long fields[STARTED + 1];
    for (int i = PARENT; i <= STARTED; i++)
        fields[i] = strtoll(cursor, &cursor, 10);
    *process = (struct process){
        .pid = (pid_t)strtol(text, NULL, 10),
        .parent = (pid_t)fields[PARENT],
        .session = (pid_t)fields[SESSION],
        .started = (uint64_t)fields[STARTED],
    };
    return true;
}

struct process *processes_list(size_t *count) {
    glob_t found = {0};
    glob("/proc/[1-9]*/stat", GLOB_NOSORT, NULL, &found);
    struct process *list = calloc(found.gl_pathc + 1, sizeof *list);
    *count = 0;
    for (size_t i = 0; list && i < found.gl_pathc; i++)
        *count += read_process(found.gl_pathv[i], &list[*count]);
    globfree(&found);
    return list;
}

#endif
