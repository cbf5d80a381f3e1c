#include "linux/lower.h"

#include "exec/fd.h"
#include "linux/mounts.h"
#include "linux/resolve.h"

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
enum { NOTES, LOWER, OWN, LAYER, COVERS, FIRST_PATH = COVERS + 2 };

// refresh OVERLAY: drops cached names, so that what the host changed in a lower layer shows.
static int step_refresh(struct worker *worker, char **args) {
    SCOPED_FD int overlay = mounts_open_host(args[0]);
    SCOPED_FD int context =
        overlay < 0 ? -1 : fspick(overlay, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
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

static int note_path(int notes, const char *path) {
    char name[NAME_MAX + 1];
    snprintf(name, sizeof name, "/%s", path);
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = PATH_NOTE;
    return symlinkat(path, notes, name) < 0 && errno == ENOSPC ? -1 : 0;
}

// Whether all that the overlay shows at that path is from its upper folder.
static bool is_machines_own(char **args, const char *path) {
    char relative[PATH_MAX];
    struct stat info;
    if (snprintf(relative, sizeof relative, "%s/%s", args[LAYER], path) >= PATH_MAX)
        return false;
    SCOPED_FD int own = mounts_open_host(args[OWN]);
    // The overlay is mounted on its upper folder, which shows in a copy of the mount beneath.
    SCOPED_FD int beneath = open_tree(own, "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH);
    SCOPED_FD int upper = resolve_unfollowed(beneath, relative);
    SCOPED_FD int shown = resolve_unfollowed(own, relative);
    // A folder that is merged with a lower one has one link.
    return upper >= 0 && fstat(shown, &info) == 0 && (!S_ISDIR(info.st_mode) || info.st_nlink > 1);
}

static int hide_if_gone(int notes, const char *name, int lower, char **args) {
    char path[PATH_MAX] = "";
    if (readlinkat(notes, name, path, sizeof path - 1) < 0 || faccessat(lower, path, F_OK, 0) == 0)
        return 0;
    int hidden = is_machines_own(args, path) ? 0 : mounts_hide(path, args + COVERS);
    if (hidden == 0)
        unlinkat(notes, name, 0);
    return hidden < 0 ? -1 : 0;
}

// hide_gone NOTES LOWER OWN LAYER EMPTY_FOLDER EMPTY_FILE [PATH]...: notes that the PATHs are
// hidden in the last bind, which is of the overlay OWN/LAYER. It hides those of earlier runs that
// LOWER has lost and the overlay still shows, as it does while some run's cover is on one.
static int step_hide_gone(struct worker *worker, char **args) {
    SCOPED_FD int notes = mounts_open_host(args[NOTES]);
    SCOPED_FD int lower = mounts_open_host(args[LOWER]);
    DIR *entries = fd_list(notes, ".");
    if (!entries)
        return -1;
    int result = 0;
    for (struct dirent *entry; result == 0 && (entry = readdir(entries));)
        if (entry->d_name[0] == PATH_NOTE)
            result = hide_if_gone(notes, entry->d_name, lower, args);
    int error = errno;
    closedir(entries);
    for (char **path = args + FIRST_PATH; *path; path++)
        if (note_path(notes, *path) < 0)
            return -1;
    errno = error;
    return result;
}

const struct step lower_steps[] = {
    {"refresh", 1, step_refresh},
    {"same_folder", 2, step_same_folder},
    {"hide_gone", FIRST_PATH, step_hide_gone},
    {0},
};
