#include "exec/program.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_on_path(const char *name) {
    char path[PATH_MAX];
    for (const char *folder = getenv("PATH"); folder && *folder;) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, sizeof path, "%.*s/%s", length, folder, name);
        if (length > 0 && access(path, F_OK) == 0)
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

bool program_lacks_interpreter(const char *name) {
    // A folder on PATH that can't be searched is no program that can't be run.
    if (errno == EACCES && !strchr(name, '/'))
        errno = is_on_path(name) ? EACCES : ENOENT;
    if (errno != ENOENT || !*name)
        return false;
    bool is_there = strchr(name, '/') ? access(name, F_OK) == 0 : is_on_path(name);
    errno = ENOENT;
    return is_there;
}
