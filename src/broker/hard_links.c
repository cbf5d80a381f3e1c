#include "broker/hard_links.h"

#include "broker/guard.h"
#include "broker/own_copy.h"
#include "broker/powers.h"
#include "broker/write_lock.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/resolve.h"
#include "match/path.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct search {
    const struct entry *entry;
    struct stat file;
    nlink_t missing;
    int shortage; // an errno
    char path[PATH_MAX];
};

bool hard_links_are_none(int file) {
    struct stat info;
    return fstat(file, &info) == 0 && info.st_nlink <= 1;
}

static bool is_free_name(const struct search *search, int folder, const char *name) {
    struct stat info;
    return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           info.st_dev == search->file.st_dev && info.st_ino == search->file.st_ino &&
           descriptor_same_mount(folder, search->entry->twin) &&
           zone_of(search->path) == search->entry->zone && !guard_matches(search->path, RULES_FILE);
}

static bool is_shortage(int error) {
    return error == EMFILE || error == ENFILE || error == ENOMEM;
}

// Another mount has no names of the file's, and may be slow or dead.
static bool is_worth_searching(const struct search *search, int parent, const char *name) {
    SCOPED_FD int folder = resolve_on_mount(parent, name);
    return folder >= 0 || is_shortage(errno) || path_within(search->entry->path, search->path);
}

// What can't be searched counts as elsewhere.
// NOLINTNEXTLINE(misc-no-recursion): PATH_MAX bounds the depth.
static void find_names(struct search *search, int parent, const char *name) {
    DIR *listing = fd_list(parent, name);
    if (!listing) {
        search->shortage = is_shortage(errno) ? errno : search->shortage;
        return;
    }
    size_t size = strlen(search->path);
    for (const struct dirent *item; search->missing > 0 && (item = fd_next_entry(listing));) {
        bool may_be_file = item->d_ino == search->file.st_ino;
        bool may_be_folder = item->d_type == DT_DIR || item->d_type == DT_UNKNOWN;
        size_t room = PATH_MAX - size;
        if ((!may_be_file && !may_be_folder) ||
            (size_t)snprintf(search->path + size, room, "/%s", item->d_name) >= room)
            continue;
        if (may_be_file && is_free_name(search, dirfd(listing), item->d_name))
            search->missing--;
        else if (may_be_folder && is_worth_searching(search, dirfd(listing), item->d_name))
            find_names(search, dirfd(listing), item->d_name);
    }
    closedir(listing);
}

static long part_from_others(struct entry *entry, off_t kept) {
    struct search search = {.entry = entry};
    if (fstat(entry->twin, &search.file) < 0)
        return -errno;
    search.missing = search.file.st_nlink;
    snprintf(search.path, sizeof search.path, "%.*s", (int)entry->zone->length, entry->path);
    find_names(&search, entry->zone->twin, ".");
    if (search.missing > 0 && search.shortage)
        return -search.shortage;
    return search.missing == 0 ? 0 : call_result(own_copy_put(entry, &search.file, kept));
}

long hard_links_admit(struct entry *entry, off_t kept) {
    // A descriptor on the writable mount has been through here.
    if (hard_links_are_none(entry->twin) ||
        (entry->form == ENTRY_OBJECT && descriptor_same_mount(entry->at, entry->twin)))
        return 0;
    if (faccessat(entry->twin, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) < 0)
        return -errno;
    // No other run may move a name while they are counted.
    write_lock_release();
    if (write_lock_take(true) < 0 || powers_raise() < 0)
        return -errno;
    long result = part_from_others(entry, kept);
    powers_lower();
    return result;
}
