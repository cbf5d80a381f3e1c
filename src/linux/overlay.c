#include "linux/overlay.h"

#include "exec/fd.h"
#include "linux/mounts.h"
#include "linux/resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

// The kernel's own limits.
enum { MAX_LOWER_LAYERS = 500, MAX_OPTIONS = 4096 };
enum { TARGET, UPPER, WORK, FIRST_LOWER, MAX_FOLDERS = FIRST_LOWER + MAX_LOWER_LAYERS };

// Naming folders by descriptor needs no escaping, and fits every layer in the one page of options.
static int mount_by_descriptors(const int *folders, int count, const char *extra) {
    char target[16];
    char options[MAX_OPTIONS];
    snprintf(target, sizeof target, "%d", folders[TARGET]);
    int size = snprintf(options, sizeof options, "%.256s,upperdir=%d,workdir=%d,lowerdir=", extra,
                        folders[UPPER], folders[WORK]);
    for (int i = FIRST_LOWER; i < count && size < MAX_OPTIONS; i++)
        size += snprintf(options + size, sizeof options - (size_t)size, "%s%d",
                         i == FIRST_LOWER ? "" : ":", folders[i]);

    SCOPED_FD int before = resolve_exact(AT_FDCWD, ".");
    if (before < 0 || chdir("/proc/self/fd") < 0)
        return -1;
    int result = mount("overlay", target, "overlay", MS_NOSUID | MS_NODEV, options);
    return fchdir(before) < 0 ? -1 : result;
}

// With no room for its work folder, the kernel mounts an overlay read-only and reports no error.
static int check_writable(const char *target) {
    struct statvfs mounted;
    SCOPED_FD int folder = mounts_open_host(target);
    if (folder < 0 || fstatvfs(folder, &mounted) < 0)
        return -1;
    errno = mounted.f_bavail == 0 || (mounted.f_files && !mounted.f_favail) ? ENOSPC : EROFS;
    return mounted.f_flag & ST_RDONLY ? -1 : 0;
}

// overlay OPTIONS TARGET UPPER WORK LOWER...: the first lower layer is the topmost. All are in the
// host's tree, and a last one that begins with ? is left out unless it is a folder.
static int step_overlay(struct worker *worker, char **args) {
    int folders[MAX_FOLDERS] = {0};
    int count = 0;
    char **path = args + 1;
    errno = E2BIG;
    while (*path && **path != '?' && count < MAX_FOLDERS &&
           (folders[count] = mounts_open_host(*path)) >= 0) {
        count++;
        path++;
    }
    if (*path && **path == '?' && count < MAX_FOLDERS) {
        SCOPED_FD int found = mounts_open_host(*path++ + 1);
        if ((folders[count] = resolve_exact(found, ".")) >= 0)
            count++;
    }
    int result = *path ? -1 : mount_by_descriptors(folders, count, args[0]);
    while (count > 0)
        fd_close(&folders[--count]);
    return result < 0 ? -1 : check_writable(args[1]);
}

const struct step overlay_steps[] = {
    {"overlay", 5, step_overlay},
    {0},
};
