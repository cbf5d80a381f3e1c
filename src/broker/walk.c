#include "broker/walk.h"

#include "broker/caller.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/placeholder.h"
#include "linux/resolve.h"

#include <errno.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MAX_LINKS = 40, SCOPED = RESOLVE_BENEATH | RESOLVE_IN_ROOT };

// The kernel can't do this walk: for the broker, / and /proc/self may be other places.
struct walk {
    const struct call *call;
    struct entry *entry;
    int links;
    char text[2 * PATH_MAX];
    char *rest;
};

static int move_to(struct entry *entry, int folder) {
    fd_close(&entry->at);
    entry->at = folder;
    return folder < 0 ? -1 : 0;
}

// The folder that no `..` leaves.
static int open_top(const struct call *call) {
    if (!(call->resolve & SCOPED))
        return caller_root(call);
    SCOPED_FD int folder = caller_descriptor(call, call->folders[0]);
    return folder < 0 ? -1 : resolve_exact(folder, ".");
}

static int go_to_top(struct walk *walk) {
    return walk->call->resolve & RESOLVE_BENEATH ? fail(EXDEV)
                                                 : move_to(walk->entry, open_top(walk->call));
}

static int go_up(struct walk *walk) {
    SCOPED_FD int root = open_top(walk->call);
    if (root < 0)
        return -1;
    if (descriptor_same_file(root, walk->entry->at) && descriptor_same_mount(root, walk->entry->at))
        return walk->call->resolve & RESOLVE_BENEATH ? fail(EXDEV) : 0;
    return move_to(walk->entry, openat(walk->entry->at, "..", O_PATH | O_CLOEXEC));
}

static int continue_with(struct walk *walk, const char *link) {
    size_t size = strlen(link);
    if (size + strlen(walk->rest) >= sizeof walk->text)
        return fail(ENTRY_TOO_DEEP);
    memmove(walk->text + size, walk->rest, strlen(walk->rest) + 1);
    walk->rest = memcpy(walk->text, link, size);
    return link[0] == '/' ? go_to_top(walk) : 0;
}

// Such a link counts as its text, and so leads only to what the caller could name by itself. An
// open of a file that the broker doesn't write is left to the kernel.
static int follow_anothers(struct walk *walk, const char *name, const char *link) {
    const struct zone *zone = zone_of(link);
    bool is_opened = walk->call->operation == TRAP_OPEN && !walk->rest[0];
    if (!zone || (is_opened && zone->kind != ZONE_BROKERED))
        return fail(EACCES);
    SCOPED_FD int linked = openat(walk->entry->at, name, O_PATH | O_CLOEXEC);
    SCOPED_FD int named = resolve_exact(AT_FDCWD, link);
    bool is_true = descriptor_same_file(linked, named) && caller_has_plain_root(walk->call);
    return is_true ? continue_with(walk, link) : fail(EACCES);
}

// Only the caller's own links are followed as they are: the broker could open anybody's.
static int follow_in_proc(struct walk *walk, const char *name, const char *link) {
    char text[PATH_MAX];
    struct caller_identity identity;
    pid_t thread = (pid_t)walk->call->notice.pid;
    if (caller_identify(walk->call, &identity) < 0)
        return -1;
    if (strcmp(name, "self") == 0 || strcmp(name, "thread-self") == 0) {
        snprintf(text, sizeof text, "%d", name[0] == 's' ? identity.process : thread);
        return continue_with(walk, text);
    }
    if (walk->call->resolve & (RESOLVE_NO_MAGICLINKS | SCOPED))
        return fail(ELOOP);
    if (descriptor_path(walk->entry->at, text, sizeof text) < 0)
        return -1;
    long owner = strncmp(text, "/proc/", 6) == 0 ? strtol(text + 6, NULL, 10) : 0;
    if (owner != thread && owner != identity.process)
        return follow_anothers(walk, name, link);
    return move_to(walk->entry, openat(walk->entry->at, name, O_PATH | O_CLOEXEC));
}

static int follow_link(struct walk *walk, const char *name, bool was_link) {
    char link[PATH_MAX];
    struct statfs system;
    ssize_t length = readlinkat(walk->entry->at, name, link, sizeof link - 1);
    if (length < 0 && errno != ENOENT && !(errno == EINVAL && was_link))
        return fail(errno == EINVAL ? ENOTDIR : errno);
    if (++walk->links > MAX_LINKS || (length >= 0 && walk->call->resolve & RESOLVE_NO_SYMLINKS))
        return fail(ELOOP);
    // It has just been removed or replaced, so the name is taken again.
    if (length < 0)
        return continue_with(walk, name);
    link[length] = '\0';
    if (fstatfs(walk->entry->at, &system) < 0)
        return -1;
    return system.f_type == PROC_SUPER_MAGIC ? follow_in_proc(walk, name, link)
                                             : continue_with(walk, link);
}

// Most paths have no links, and one call gets to their last name.
static void skip_plain_folders(struct walk *walk) {
    walk->rest += strspn(walk->rest, "/");
    char *slash = strrchr(walk->rest, '/');
    if (!slash || !slash[1] || strstr(walk->rest, ".."))
        return;
    char first = slash[1];
    slash[1] = '\0';
    int folder = resolve_exact(walk->entry->at, walk->rest);
    slash[1] = first;
    if (folder >= 0 && move_to(walk->entry, folder) == 0)
        walk->rest = slash + 1;
}

// The host may have a folder by now where an earlier run was shown a file.
static bool is_placeholder(int folder, const char *name) {
    struct stat info;
    return fstatat(folder, name, &info, AT_SYMLINK_NOFOLLOW) == 0 && placeholder_matches(&info);
}

// Returns as take_name does. `rest` is the path from `name` on.
static int go_into(struct walk *walk, const char *name, const char *rest) {
    int folder = openat(walk->entry->at, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder >= 0)
        return move_to(walk->entry, folder) + 1;
    if (errno == ENOENT)
        return entry_settle(walk->entry, ENTRY_BEYOND, rest);
    if (errno != ENOTDIR)
        return -1;
    if (!is_placeholder(walk->entry->at, name))
        return follow_link(walk, name, false) < 0 ? -1 : 1;
    // In a shared folder, the file only looks like one.
    if (entry_settle(walk->entry, ENTRY_BEYOND, rest) < 0 || entry_is_brokered(walk->entry))
        return fail(ENOTDIR);
    return 0;
}

// Returns 1 to go on, and 0 once the entry is settled.
static int take_name(struct walk *walk, entry_stops *follow) {
    struct entry *entry = walk->entry;
    const char *start = walk->rest + strspn(walk->rest, "/");
    size_t size = strcspn(start, "/");
    if (size == 0)
        return entry_settle(entry, ENTRY_OBJECT, "");
    // One byte too many is enough for the kernel to refuse the name.
    char name[NAME_MAX + 2];
    *(char *)mempcpy(name, start, size <= NAME_MAX ? size : NAME_MAX + 1) = '\0';
    walk->rest = (char *)start + size;
    bool last = !walk->rest[strspn(walk->rest, "/")];
    entry->slash = last && walk->rest[0];
    if (strcmp(name, "..") == 0)
        return go_up(walk) < 0 ? -1 : 1;
    if (!last || strcmp(name, ".") == 0)
        return go_into(walk, name, start);
    if (entry_settle(entry, ENTRY_NAME, name) < 0)
        return -1;
    if (!follow || !S_ISLNK(entry->mode) || follow(entry->path))
        return 0;
    entry->is_by_link = entry->is_by_link || (entry->zone && entry->zone->kind != ZONE_OWN);
    return follow_link(walk, name, true) < 0 ? -1 : 1;
}

// A grant may have covered the folder that the caller stands in, or holds open. What it then finds
// there is outdated, so the walk starts from what is at that path now.
static void uncover_start(struct entry *entry) {
    if (descriptor_path(entry->at, entry->path, PATH_MAX) < 0)
        return;
    SCOPED_FD int now = resolve_exact(AT_FDCWD, entry->path);
    struct stat info;
    entry->is_past_cover = now >= 0 && fstat(now, &info) == 0 && S_ISDIR(info.st_mode) &&
                           !descriptor_same_mount(now, entry->at);
    entry->is_past_stand_in = entry->is_past_cover && !descriptor_same_file(now, entry->at);
    if (entry->is_past_cover)
        move_to(entry, fd_take(&now));
}

int entry_find_text(struct entry *entry, const struct call *call, int folder, const char *text,
                    entry_stops *follow) {
    struct walk walk; // its buffer is too large to clear for every call
    walk.call = call;
    walk.entry = entry;
    walk.links = 0;
    walk.rest = walk.text;
    snprintf(walk.text, sizeof walk.text, "%s", text);
    if ((text[0] == '/' ? go_to_top(&walk) : move_to(entry, caller_descriptor(call, folder))) < 0)
        return -1;
    entry->is_past_cover = entry->is_past_stand_in = entry->is_by_link = false;
    // A top that no `..` may leave would still be on the covered mount.
    if (mounts_has_grafts() && text[0] && text[0] != '/' && !(call->resolve & SCOPED) &&
        caller_has_plain_root(call))
        uncover_start(entry);
    bool stays_on_mount = call->resolve & RESOLVE_NO_XDEV;
    SCOPED_FD int start = stays_on_mount ? fcntl(entry->at, F_DUPFD_CLOEXEC, 0) : -1;
    skip_plain_folders(&walk);
    int result = 1;
    while (result > 0)
        result = stays_on_mount && !descriptor_same_mount(start, entry->at)
                     ? fail(EXDEV)
                     : take_name(&walk, follow);
    SCOPED_FD int last = stays_on_mount && result == 0 ? entry_open(entry) : -1;
    return last >= 0 && !descriptor_same_mount(start, last) ? fail(EXDEV) : result;
}

int entry_find(struct entry *entry, const struct call *call, int which, entry_stops *follow) {
    char text[PATH_MAX];
    text[0] = '\0';
    bool may_be_empty = which == 0 && call->operation != TRAP_OPEN && call->flags & AT_EMPTY_PATH;
    if (!call->by_descriptor && call_read_text(call, call->paths[which], text, sizeof text) < 0)
        return -1;
    if (!text[0] && !call->by_descriptor && !may_be_empty)
        return fail(ENOENT);
    return entry_find_text(entry, call, call->folders[which], text, follow);
}

int entry_find_subject(struct entry *entry, const struct call *call, entry_stops *follow) {
    if (entry_find(entry, call, 0, follow) < 0)
        return -1;
    if (entry->slash && !follow && entry_find(entry, call, 0, entry_never_stops) < 0)
        return -1;
    return entry->slash && !S_ISDIR(entry->mode) ? fail(entry->mode ? ENOTDIR : ENOENT) : 0;
}

bool entry_never_stops(const char *path) {
    return false;
}

int entry_find_changed(struct entry *entry, const struct call *call, entry_stops *follow) {
    if (entry_find_subject(entry, call, call->flags & AT_SYMLINK_NOFOLLOW ? NULL : follow) < 0)
        return -1;
    errno = EBADF;
    return call->by_descriptor && fcntl(entry->at, F_GETFL) & O_PATH ? -1 : 0;
}
