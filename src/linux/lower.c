#include "linux/lower.h"

#include "exec/fd.h"
#include "linux/mounts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER_NOTE "folder"

enum { PATH_NOTE = '|' };

// refresh OVERLAY: drops cached names, so that what the host changed in a lower layer shows.
static int step_refresh(struct worker *worker, char **args) {
    SCOPED_FD int overlay = mounts_open_host(args[0]);
    SCOPED_FD int context = fspick(overlay, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
    return context < 0 ? -1 : fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
}

// same_folder NOTES FOLDER: notes which folder that is, the first time. Later it fails with ESTALE
// if that is another. The overlay keeps the first one's inode number from being reused.
static int step_same_folder(struct worker *worker, char **args) {
    struct stat info = {0};
    char now[48];
    char noted[48] = "";
    SCOPED_FD int folder = mounts_open_host(args[1]);
    SCOPED_FD int notes = mounts_open_host(args[0]);
    if (notes < 0 || (folder >= 0 && fstat(folder, &info) < 0))
        return -1;
    snprintf(now, sizeof now, "%jx:%jx", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    if (readlinkat(notes, FOLDER_NOTE, noted, sizeof noted - 1) < 0)
        return symlinkat(now, notes, FOLDER_NOTE);
    errno = ESTALE;
    return strcmp(now, noted) == 0 ? 0 : -1;
}

static void note_path(int notes, const char *path) {
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "/%s", path);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = PATH_NOTE;
    (void)!symlinkat(path, notes, name);
}

static int hide_if_gone(int notes, const char *name, int lower, char **covers) {
    char path[PATH_MAX] = "";
    if (readlinkat(notes, name, path, sizeof path - 1) < 0 || faccessat(lower, path, F_OK, 0) == 0)
        return 0;
    int hidden = mounts_hide(path, covers);
    if (hidden == 0)
        unlinkat(notes, name, 0);
    return hidden < 0 ? -1 : 0;
}

// hide_gone NOTES FOLDER EMPTY_FOLDER EMPTY_FILE [PATH]...: notes that the PATHs are hidden in the
// last bind, and hides those of earlier runs that FOLDER has lost and the overlay still shows. It
// shows one for as long as some run's cover is on it.
static int step_hide_gone(struct worker *worker, char **args) {
    SCOPED_FD int place = mounts_open_host(args[0]);
    SCOPED_FD int lower = mounts_open_host(args[1]);
    SCOPED_FD int notes = openat(place, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *entries = notes < 0 ? NULL : fdopendir(notes);
    if (!entries)
        return -1;
    fd_take(&notes);
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = readdir(entries));)
        if (entry->d_name[0] == PATH_NOTE)
            result = hide_if_gone(place, entry->d_name, lower, args + 2);
    int error = errno;
    closedir(entries);
    for (char **path = args + 4; *path; path++)
        note_path(place, *path);
    errno = error;
    return result;
}

const struct step lower_steps[] = {
    {"refresh", 1, step_refresh},
    {"same_folder", 2, step_same_folder},
    {"hide_gone", 4, step_hide_gone},
    {0},
};
