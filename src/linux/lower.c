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
enum { NOTES, LOWER, OWN, LAYER, COVERS, FIRST_PATH = COVERS + 2, OVERLAY = OWN };

// refresh OVERLAY: drops cached names, so that what the host changed in a lower layer shows.
static int step_refresh(struct worker *worker, char **args) {
    SCOPED_FD int overlay = mounts_open_host(args[0]);
    SCOPED_FD int context =
        overlay < 0 ? -1 : fspick(overlay, "", FSPICK_CLOEXEC | FSPICK_EMPTY_PATH);
    return context < 0 ? -1 : fsconfig(context, FSCONFIG_CMD_RECONFIGURE, NULL, NULL, 0);
}

struct identity {
    char text[48];
};

// A path that some run has hidden, and which folder was above it then.
struct note {
    const char *name, *path, *above;
    char text[PATH_MAX]; // the note is a link to ABOVE/PATH
};

// Of nothing, if the folder is not open.
static struct identity identify(int folder) {
    struct identity identity;
    struct stat info = {0};
    fstat(folder, &info);
    snprintf(identity.text, sizeof identity.text, "%jx:%jx", (uintmax_t)info.st_dev,
             (uintmax_t)info.st_ino);
    return identity;
}

static int open_folder_above(int lower, const char *path) {
    char above[PATH_MAX];
    const char *slash = strrchr(path, '/');
    snprintf(above, sizeof above, "./%.*s", slash ? (int)(slash - path) : 0, path);
    return resolve_exact(lower, above);
}

static int read_note(int notes, struct note *note) {
    char *rest = note->text;
    ssize_t size = readlinkat(notes, note->name, note->text, sizeof note->text - 1);
    if (size < 0)
        return -1;
    note->text[size] = '\0';
    note->above = strsep(&rest, "/");
    note->path = rest;
    return 0;
}

// Paths can come to one name, and then take the next free number.
static int add_note(int notes, int lower, const char *path) {
    enum { KEPT = 200 };
    const char *ending = path + (strlen(path) > KEPT ? strlen(path) - KEPT : 0);
    char name[NAME_MAX + 1];
    struct note note = {.name = name};
    for (unsigned number = 0;;) {
        snprintf(name, sizeof name, "/%u/%s", number, ending);
        for (char *slash = name; (slash = strchr(slash, '/'));)
            *slash = PATH_NOTE;
        if (read_note(notes, &note) == 0) {
            if (strcmp(note.path, path) == 0)
                return 0;
            number++;
            continue;
        }
        if (errno != ENOENT)
            return -1;
        SCOPED_FD int above = open_folder_above(lower, path);
        snprintf(note.text, sizeof note.text, "%s/%s", identify(above).text, path);
        if (symlinkat(note.text, notes, name) == 0)
            return 0;
        if (errno != EEXIST)
            return -1;
    }
}

typedef int note_visitor(int notes, int lower, const struct note *note, char **args);

static int each_note(int notes, int lower, note_visitor *visit, char **args) {
    DIR *entries = fd_list(notes, ".");
    int error = entries ? 0 : errno;
    for (struct dirent *entry; !error && (entry = fd_next_entry(entries));) {
        struct note note = {.name = entry->d_name};
        if (note.name[0] != PATH_NOTE)
            continue;
        if (read_note(notes, &note) < 0) {
            error = errno == ENOENT ? 0 : errno;
            continue;
        }
        error = visit(notes, lower, &note, args) < 0 ? errno : 0;
    }
    error = error ? error : errno;
    if (entries)
        closedir(entries);
    errno = error;
    return error ? -1 : 0;
}

// `above` is the host's folder above the path, or -1 for a link there. One that is merged with the
// machine's own has that one's times, and doesn't pass.
static bool shows_present(const char *overlay, const char *path, int above) {
    struct stat hosts;
    struct stat info;
    SCOPED_FD int top = mounts_open_host(overlay);
    SCOPED_FD int shown = top < 0 ? -1 : open_folder_above(top, path);
    if (above < 0)
        return top >= 0 && shown < 0 && errno == ELOOP;
    return fstat(above, &hosts) == 0 && fstat(shown, &info) == 0 &&
           memcmp(&hosts.st_ctim, &info.st_ctim, sizeof info.st_ctim) == 0 &&
           memcmp(&hosts.st_mtim, &info.st_mtim, sizeof info.st_mtim) == 0 &&
           hosts.st_nlink == info.st_nlink;
}

// A cover keeps the old folders above it in the overlay, whose other files no rule would find.
static int check_above(int notes, int lower, const struct note *note, char **args) {
    if (!strchr(note->path, '/'))
        return 0;
    SCOPED_FD int above = open_folder_above(lower, note->path);
    if (above < 0 && errno != ELOOP)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES ? 0 : -1;
    if (above >= 0 && strcmp(identify(above).text, note->above) == 0)
        return 0;
    if (!args[OVERLAY] || !shows_present(args[OVERLAY], note->path, above)) {
        errno = ESTALE;
        return -1;
    }
    // `hide_gone` notes the path afresh, with the present folder.
    unlinkat(notes, note->name, 0);
    return 0;
}

// same_folder NOTES FOLDER [OVERLAY]: notes which folder that is, the first time. Later it fails
// with ESTALE if that is another, or one above a hidden path is and OVERLAY still shows the old
// one. The overlay keeps an inode number from being reused while it shows that folder.
static int step_same_folder(struct worker *worker, char **args) {
    struct identity noted = {0};
    SCOPED_FD int folder = mounts_open_host(args[LOWER]);
    SCOPED_FD int notes = mounts_open_host(args[NOTES]);
    if (notes < 0)
        return -1;
    struct identity now = identify(folder);
    if (readlinkat(notes, FOLDER_NOTE, noted.text, sizeof noted.text - 1) < 0)
        return symlinkat(now.text, notes, FOLDER_NOTE);
    errno = ESTALE;
    return strcmp(now.text, noted.text) == 0 ? each_note(notes, folder, check_above, args) : -1;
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

// One that has become a link has gone too: the rules follow that, and the overlay may not.
static int hide_if_gone(int notes, int lower, const struct note *note, char **args) {
    SCOPED_FD int present = resolve_exact(lower, note->path);
    if (present >= 0)
        return 0;
    int hidden = is_machines_own(args, note->path) ? 0 : mounts_hide(note->path, args + COVERS);
    if (hidden == 0)
        unlinkat(notes, note->name, 0);
    return hidden < 0 ? -1 : 0;
}

// hide_gone NOTES LOWER OWN LAYER EMPTY_FOLDER EMPTY_FILE [PATH]...: notes that the PATHs are
// hidden in the last bind, which is of the overlay OWN/LAYER. It hides those of earlier runs that
// LOWER has lost and the overlay still shows, as it does while some run's cover is on one.
static int step_hide_gone(struct worker *worker, char **args) {
    SCOPED_FD int notes = mounts_open_host(args[NOTES]);
    SCOPED_FD int lower = mounts_open_host(args[LOWER]);
    for (char **path = args + FIRST_PATH; *path; path++)
        if (add_note(notes, lower, *path) < 0)
            return -1;
    return each_note(notes, lower, hide_if_gone, args);
}

const struct step lower_steps[] = {
    {"refresh", 1, step_refresh},
    {"same_folder", 2, step_same_folder},
    {"hide_gone", FIRST_PATH, step_hide_gone},
    {0},
};
