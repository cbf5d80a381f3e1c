#include "linux/covers.h"

#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/resolve.h"
#include "linux/tree.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SYSTEM_FILES = 2 };

// A target that is a link is covered itself: resolv.conf often leads to somewhere in /run.
static int cover(int source, int target, char **words) {
    SCOPED_FD int tree = source < 0 ? -1 : tree_copy(source, words);
    return tree_attach(tree, target);
}

// The words of each `system_file` so far.
static char **system_files[MAX_SYSTEM_FILES];
static size_t system_file_count;

bool covers_restore(void) {
    bool any = false;
    for (size_t i = 0; i < system_file_count; i++) {
        char **args = system_files[i];
        SCOPED_FD int source = mounts_open_host(args[0]);
        SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, args[1]);
        if (target >= 0 && !descriptor_same_file(source, target))
            any |= cover(source, target, args + 2) == 0;
    }
    return any;
}

// system_file FILE TARGET [ro]: after `enter`, mounts it there.
static int step_system_file(struct worker *worker, char **args) {
    SCOPED_FD int source = mounts_open_host(args[0]);
    SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, args[1]);
    if (target < 0) {
        SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
        target = resolve_or_create(root, args[1], S_IFREG | 0644, NULL);
    }
    if (system_file_count < MAX_SYSTEM_FILES)
        system_files[system_file_count++] = args;
    return cover(source, target, args + 2);
}

// cover FOLDER NAME TARGET TEXT: mounts that text at TARGET, by way of a passing file in FOLDER.
static int step_cover(struct worker *worker, char **args) {
    SCOPED_FD int folder = mounts_open_host(args[0]);
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    SCOPED_FD int file = folder < 0 ? -1 : openat(folder, args[1], flags, 0644);
    if (file < 0)
        return -1;
    SCOPED_FD int target = resolve_unfollowed(AT_FDCWD, args[2]);
    int result = fd_write_all(file, args[3], strlen(args[3])) < 0
                     ? -1
                     : cover(file, target, (char *[]){"ro", NULL});
    unlinkat(folder, args[1], 0);
    return result;
}

const struct step cover_steps[] = {
    {"system_file", 2, step_system_file},
    {"cover", 4, step_cover},
    {0},
};
