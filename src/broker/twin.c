#include "broker/twin.h"

#include "broker/powers.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/resolve.h"

#include <errno.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

// By a chroot's /proc, the broker would open its own memory.
static bool holds_controls(int file) {
    struct statfs system;
    return fstatfs(file, &system) < 0 || system.f_type == PROC_SUPER_MAGIC ||
           system.f_type == SYSFS_MAGIC || system.f_type == CGROUP_SUPER_MAGIC ||
           system.f_type == CGROUP2_SUPER_MAGIC;
}

static int resolve_inside(const struct zone *zone, const char *relative) {
    SCOPED_FD int top = open(zone->path, O_PATH | O_CLOEXEC);
    return resolve_unfollowed(top, relative);
}

// The twin follows the host's mounts, and the sandbox keeps those from its start.
static int resolve_as_shown(const struct zone *zone, const char *relative) {
    SCOPED_FD int twin = resolve_on_mount(zone->twin, relative);
    if (twin >= 0 || errno != EXDEV)
        return fd_take(&twin);
    if ((twin = resolve_unfollowed(zone->twin, relative)) < 0)
        return -1;
    SCOPED_FD int shown = resolve_inside(zone, relative);
    if (!descriptor_same_file(shown, twin))
        return fail(ENTRY_CHANGED);
    return holds_controls(twin) ? fail(EROFS) : fd_take(&twin);
}

// The part of the entry's path from its zone's top to `end`.
static void spell(char relative[PATH_MAX], const struct entry *entry, const char *end) {
    const char *start = entry->path + entry->zone->length;
    snprintf(relative, PATH_MAX, ".%.*s", (int)(end - start), start);
}

// Opens the part of the entry's path that ends at `end`.
static int open_twin(struct entry *entry, const char *end) {
    char relative[PATH_MAX];
    spell(relative, entry, end);
    fd_close(&entry->twin);
    entry->twin = resolve_as_shown(entry->zone, relative);
    // The caller has got there, and may have started beneath a folder that it can't search.
    if (entry->twin < 0 && errno == EACCES && powers_raise() == 0) {
        entry->twin = resolve_as_shown(entry->zone, relative);
        powers_lower();
    }
    return entry->twin < 0 ? -1 : 0;
}

static bool is_on_zones_mount(const struct entry *entry) {
    SCOPED_FD int top = open(entry->zone->path, O_PATH | O_CLOEXEC);
    return descriptor_same_mount(top, entry->at);
}

// Whether the sandbox still has `at` there. If the host doesn't, it has unmounted it.
static bool is_still_shown(const struct entry *entry, const char *end) {
    char relative[PATH_MAX];
    spell(relative, entry, end);
    SCOPED_FD int shown = resolve_inside(entry->zone, relative);
    return descriptor_same_file(shown, entry->at);
}

// Opens the twin of `at`, whose path ends at `end`. The two differ where the host has just renamed
// a folder, where `at` is deleted, and where it is on a mount that a grant has covered.
static int open_twin_of_at(struct entry *entry, const char *end) {
    int error = open_twin(entry, end) < 0 ? errno : 0;
    bool is_missed = error ? error == ENOENT || error == ENOTDIR || error == ELOOP
                           : !descriptor_same_file(entry->at, entry->twin);
    if (is_missed && entry->mode && is_still_shown(entry, end))
        return fail(ENTRY_CHANGED);
    // What was found may really be named "NAME (deleted)".
    if (is_missed && is_on_zones_mount(entry))
        return fail(strstr(entry->path, " (deleted)") ? ENOENT : ENTRY_CHANGED);
    return error ? fail(error) : 0;
}

int twin_open_folder(struct entry *entry) {
    return open_twin_of_at(entry, entry->name - 1);
}

int twin_find_folder(const struct entry *entry) {
    char relative[PATH_MAX];
    spell(relative, entry, entry->name - 1);
    return resolve_as_shown(entry->zone, relative);
}

// Whether `at` is on the writable mount that has the nearest folder on its path.
static bool came_from_twin(struct entry *entry) {
    const char *top = entry->path + entry->zone->length;
    const char *end = strchr(top, '\0');
    while ((end = memrchr(top, '/', (size_t)(end - top))))
        if (open_twin(entry, end) == 0)
            return descriptor_same_mount(entry->at, entry->twin);
    return false;
}

static int open_object(struct entry *entry) {
    int result = open_twin_of_at(entry, strchr(entry->path, '\0'));
    if (result < 0 ? errno == ENTRY_CHANGED : descriptor_same_file(entry->at, entry->twin))
        return result;
    // It has lost that name, or only seems to have had it: a stream's path is the host's.
    if (!came_from_twin(entry))
        return fail(EROFS);
    fd_close(&entry->twin);
    entry->twin = fcntl(entry->at, F_DUPFD_CLOEXEC, 0);
    return entry->twin < 0 ? -1 : 0;
}

int twin_open_file(struct entry *entry) {
    struct stat found;
    if (entry->form == ENTRY_OBJECT)
        return open_object(entry);
    int result = open_twin(entry, strchr(entry->path, '\0')) < 0 ? -1 : fstat(entry->twin, &found);
    bool is_top = !entry->path[entry->zone->length];
    if (is_top ||
        (result < 0 ? !entry->mode : found.st_ino == entry->inode && found.st_mode == entry->mode))
        return result;
    if (result < 0 && (errno == ENTRY_CHANGED || errno == EROFS))
        return -1;
    // Another file has taken the name, or another folder the folder's.
    if (twin_open_folder(entry) < 0)
        return -1;
    SCOPED_FD int folder = fd_take(&entry->twin);
    if ((entry->twin = resolve_on_mount(folder, entry->name)) < 0 || fstat(entry->twin, &found) < 0)
        return fail(errno == ENOENT || errno == EXDEV ? ENTRY_CHANGED : errno);
    return entry->mode && (found.st_mode ^ entry->mode) & S_IFMT ? fail(ENTRY_CHANGED) : 0;
}

void twin_take_back(struct entry *entry, int file) {
    if (open_twin(entry, entry->name - 1) < 0)
        return;
    SCOPED_FD int named = resolve_unfollowed(entry->twin, entry->name);
    if (descriptor_same_file(named, file))
        unlinkat(entry->twin, entry->name, 0);
}
