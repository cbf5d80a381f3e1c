#include "exec/remove_tree.h"

#include "exec/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

// Deeper folders are moved to the top and wait for the next pass, which bounds the stack and the
// open descriptors. An overlay can't move its lower folders, so those are entered after all.
enum { USUAL_DEPTH = 32, MAX_DEPTH = PATH_MAX / 2 };

enum { FOLDER_FLAGS = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };

// Freeing a folder's block can wait for the disk, and is put off for as long as the folder is open.
enum { MAX_LEFT_OPEN = 32 };

struct removal {
    int top;
    int left_open[MAX_LEFT_OPEN], open_count, may_leave_open;
    unsigned long hoisted;
};

static int open_folder(int parent, const char *name) {
    int folder = openat(parent, name, FOLDER_FLAGS);
    if (folder < 0 && errno == EACCES && fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW) == 0)
        folder = openat(parent, name, FOLDER_FLAGS);
    if (folder >= 0)
        fchmod(folder, 0700);
    return folder;
}

static int hoist(struct removal *removal, int parent, const char *name) {
    for (;;) {
        char fresh[32];
        snprintf(fresh, sizeof fresh, "deep-%lu", removal->hoisted++);
        if (renameat(parent, name, removal->top, fresh) == 0)
            return 0;
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
            return -1;
    }
}

// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it.
static int remove_entry(struct removal *removal, int parent, const char *name, int depth) {
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return 0;
    int refusal = errno;
    bool has_room = removal->open_count < removal->may_leave_open;
    int held = has_room ? openat(parent, name, FOLDER_FLAGS) : -1;
    if (held >= 0)
        removal->left_open[removal->open_count++] = held;
    if (unlinkat(parent, name, AT_REMOVEDIR) == 0)
        return 0;
    // What is mounted there is somebody else's.
    if (errno == EBUSY && depth > 0)
        return -1;
    SCOPED_FD int folder = open_folder(parent, name);
    if (folder < 0 && (errno == ENOTDIR || errno == ELOOP))
        errno = refusal;
    if (folder < 0)
        return errno == ENOENT ? 0 : -1;
    if (depth >= USUAL_DEPTH) {
        int moved = hoist(removal, parent, name);
        if (moved == 0 || errno != EXDEV || depth == MAX_DEPTH)
            return moved;
    }
    if (depth == 0)
        removal->top = folder;
    DIR *entries = fdopendir(folder);
    if (!entries)
        return -1;
    fd_take(&folder);

    int result = 0;
    for (bool again = true; again && result == 0;) {
        unsigned long hoisted = removal->hoisted;
        rewinddir(entries);
        for (struct dirent *entry; result == 0 && (entry = fd_next_entry(entries));)
            result = remove_entry(removal, dirfd(entries), entry->d_name, depth + 1);
        again = depth == 0 && removal->hoisted != hoisted;
    }
    int saved = errno;
    closedir(entries);
    errno = saved;
    if (result == 0 && unlinkat(parent, name, AT_REMOVEDIR) < 0 && errno != ENOENT)
        return -1;
    return result;
}

int remove_tree(int base, const char *path) {
    return remove_entry(&(struct removal){.top = -1}, base, path, 0);
}

int remove_tree_before_exit(int base, const char *path) {
    struct removal removal = {.top = -1, .may_leave_open = MAX_LEFT_OPEN};
    if (remove_entry(&removal, base, path, 0) == 0)
        return 0;
    // The walk may have run out of descriptors.
    while (removal.open_count > 0)
        close(removal.left_open[--removal.open_count]);
    return remove_tree(base, path);
}
