// A lease is a shared lock on a byte that a path's hash picks, and so ends with the supervisor. The
// folder of leases notes each path that may have a mount point, as a link that is named by that
// hash. Its text has no first slash, so that it leads nowhere.

#include "linux/leases.h"

#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/placeholder.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCKS "leases.lock"

// FNV-1a, cut to fit an offset.
static off_t byte_for(const char *path, size_t length) {
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)path[i]) * UINT64_C(0x100000001b3);
    return (off_t)(hash >> 2);
}

static bool lock(int locks, int command, short type, off_t byte) {
    return fcntl(locks, command, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) == 0;
}

static int open_locks(int folder) {
    return openat(folder, LOCKS, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

// lease FOLDER PATH...: keeps these targets, and the folders above them, from being swept. A full
// disk only leaves some of them unnoted.
static int step_lease(struct worker *worker, char **args) {
    static int locks = -1;
    SCOPED_FD int folder = mounts_open_host(args[0]);
    if (locks < 0)
        locks = open_locks(folder);
    for (char **path = args + 1; *path && locks >= 0; path++) {
        size_t length = strlen(*path);
        for (size_t end = 1; end <= length; end++)
            if (end == length || (*path)[end] == '/')
                lock(locks, F_OFD_SETLKW, F_RDLCK, byte_for(*path, end));
        char name[24];
        snprintf(name, sizeof name, "%jx", (intmax_t)byte_for(*path, length));
        (void)!symlinkat(*path + 1, folder, name);
    }
    return 0;
}

// Removes the placeholders at the path and above it, as far as nobody has a lease.
static void clear_upwards(int locks, char *path) {
    char *slash;
    while ((slash = strrchr(path, '/')) &&
           lock(locks, F_OFD_SETLK, F_WRLCK, byte_for(path, strlen(path)))) {
        *slash = '\0';
        SCOPED_FD int above = mounts_open_target(path[0] ? path : "/");
        SCOPED_FD int hosts = mounts_open_host(path[0] ? path : "/");
        if (above >= 0 && (hosts < 0 || !descriptor_same_file(above, hosts)))
            placeholder_clear(above, slash + 1, 0);
    }
}

// sweep FOLDER: removes the mount points that no run has a lease on. What a command wrote there
// stays.
static int step_sweep(struct worker *worker, char **args) {
    SCOPED_FD int folder = mounts_open_host(args[0]);
    // Opened afresh, so that this run's own leases count too.
    SCOPED_FD int locks = open_locks(folder);
    DIR *links = locks < 0 ? NULL : fd_list(folder, ".");
    if (!links)
        return 0;
    for (struct dirent *link; (link = fd_next_entry(links));) {
        if (strcmp(link->d_name, LOCKS) == 0 ||
            !lock(locks, F_OFD_SETLK, F_WRLCK, strtoll(link->d_name, NULL, 16)))
            continue;
        char path[PATH_MAX] = "/";
        if (readlinkat(folder, link->d_name, path + 1, sizeof path - 2) > 0)
            clear_upwards(locks, path);
        unlinkat(folder, link->d_name, 0);
    }
    closedir(links);
    return 0;
}

const struct step lease_steps[] = {
    {"lease", 1, step_lease},
    {"sweep", 1, step_sweep},
    {0},
};
