#include "linux/placeholder.h"

#include "exec/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

// A command can make folders that look like placeholders, to any depth.
enum { MAX_DEPTH = 16 };
enum { MAX_SET_ASIDE = 9999, MAX_MOVE_DEPTH = 64 };

bool placeholder_matches(const struct stat *info) {
    bool marked = (info->st_mode & (S_ISVTX | S_IWGRP | S_IWOTH)) == S_ISVTX;
    // ZFS gives an empty file a block, and a disguise has a size.
    return marked && (S_ISDIR(info->st_mode) || info->st_size == 0 || info->st_blocks == 0);
}

bool placeholder_is_outdated(const struct stat *info, mode_t mode) {
    return placeholder_matches(info) && (info->st_mode & S_IFMT) != (mode & S_IFMT);
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it.
static void clear(int folder, const char *name, mode_t mode, int depth) {
    struct stat info;
    if (fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) < 0 ||
        !placeholder_is_outdated(&info, mode))
        return;
    if (!S_ISDIR(info.st_mode)) {
        if (info.st_size == 0)
            unlinkat(folder, name, 0);
        return;
    }
    if (unlinkat(folder, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY || depth == MAX_DEPTH)
        return;
    DIR *entries = fd_list(folder, name);
    if (!entries)
        return;
    for (struct dirent *entry; (entry = fd_next_entry(entries));)
        clear(dirfd(entries), entry->d_name, 0, depth + 1);
    closedir(entries);
    unlinkat(folder, name, AT_REMOVEDIR);
}

void placeholder_clear(int folder, const char *name, mode_t mode) {
    clear(folder, name, mode, 0);
}

bool placeholder_fits(const struct stat *info, mode_t mode) {
    return S_ISLNK(info->st_mode) == S_ISLNK(mode) && S_ISDIR(info->st_mode) == S_ISDIR(mode);
}

// FUSE and NFS may lack the flag. The kernel has still looked whether the name is free.
static int rename_to_free_name(int from, const char *name, int to, const char *new_name) {
    int result = renameat2(from, name, to, new_name, RENAME_NOREPLACE);
    if (result == 0 || errno != EINVAL)
        return result;
    return renameat(from, name, to, new_name);
}

// An overlay can't rename a folder of a lower layer, so what that holds is moved.
// NOLINTNEXTLINE(misc-no-recursion): MAX_MOVE_DEPTH bounds it.
static int move(int from, const char *name, int to, const char *new_name, int depth) {
    struct stat info;
    int result = rename_to_free_name(from, name, to, new_name);
    if (result == 0 || errno != EXDEV || depth == MAX_MOVE_DEPTH ||
        fstatat(from, name, &info, AT_SYMLINK_NOFOLLOW) < 0 || mkdirat(to, new_name, 0700) < 0)
        return result;
    SCOPED_FD int made = openat(to, new_name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *entries = made < 0 ? NULL : fd_list(from, name);
    if (!entries)
        return -1;
    result = fchown(made, info.st_uid, info.st_gid) < 0 ? -1 : fchmod(made, info.st_mode);
    for (struct dirent *entry; result == 0 && (entry = fd_next_entry(entries));)
        result = move(dirfd(entries), entry->d_name, made, entry->d_name, depth + 1);
    closedir(entries);
    return result < 0 ? -1 : unlinkat(from, name, AT_REMOVEDIR);
}

// Returns the lock, for runs that would otherwise each move a part. A command can hold it too.
static int take_turn(int folder) {
    enum { TRIES = 3000, PAUSE_US = 10 * 1000 };
    int lock = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    for (int i = 0; i < TRIES && flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; i++)
        usleep(PAUSE_US);
    return lock;
}

static bool is_in_the_way(int folder, const char *name, mode_t mode) {
    struct stat info;
    return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && !placeholder_fits(&info, mode);
}

void placeholder_make_way(int folder, const char *name, mode_t mode) {
    struct stat info;
    placeholder_clear(folder, name, mode);
    if (!is_in_the_way(folder, name, mode))
        return;
    SCOPED_FD int lock = take_turn(folder);
    if (!is_in_the_way(folder, name, mode))
        return;
    for (int number = 1; number <= MAX_SET_ASIDE; number++) {
        char aside[PATH_MAX];
        snprintf(aside, sizeof aside, "%s.~%d~", name, number);
        int moved = move(folder, name, folder, aside, 0);
        // Another run may have made way meanwhile, and this was then its mount point.
        if (moved == 0 && fstatat(folder, aside, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
            placeholder_fits(&info, mode))
            rename_to_free_name(folder, aside, folder, name);
        if (moved == 0 || errno != EEXIST)
            return;
    }
}
