// Opens for reading. The mounts decide what is read; this only notices a path that is hidden, in
// order to ask.

#include "broker/operations.h"
#include "broker/powers.h"
#include "broker/questions.h"
#include "broker/walk.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/mounts.h"
#include "linux/placeholder.h"
#include "linux/resolve.h"
#include "match/path.h"

#include <errno.h>
#include <stdio.h>

static bool may_hide(const struct entry *entry) {
    return entry->zone && (entry->zone->kind == ZONE_OWN || entry->zone->kind == ZONE_HIDDEN);
}

// Compilers and git look for many files that are simply not there.
static bool is_plainly_missing(const struct call *call, const char *text) {
    struct entry entry;
    if (entry_guess(&entry, call, text) < 0 || may_hide(&entry))
        return false;
    SCOPED_FD int found = resolve_exact(AT_FDCWD, entry.path);
    return found < 0 && errno == ENOENT;
}

static bool is_hosts(const struct entry *entry) {
    // By a link in /proc, a file may only seem to have its path.
    if (!entry->zone || may_hide(entry) || (entry->form == ENTRY_OBJECT && !S_ISDIR(entry->mode)))
        return false;
    return entry->zone->kind != ZONE_FREE || entry_is_shared_alone(entry);
}

// The caller's writes reach the host from a folder that is covered, and so its reads must too.
// `kernels` is what the kernel would find from there, or NULL.
static long open_past_cover(const struct call *call, const struct entry *entry,
                            const struct stat *kernels) {
    SCOPED_FD int found = entry_open(entry);
    struct stat info;
    if (found < 0) {
        bool is_gone = errno == ENOENT && entry_is_brokered(entry);
        return is_gone && (kernels || entry->is_past_stand_in) ? -ENOENT : CALL_CONTINUE;
    }
    if (fstat(found, &info) < 0 || !(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)) ||
        (entry->slash && !S_ISDIR(info.st_mode)))
        return CALL_CONTINUE;
    if (kernels && kernels->st_dev == info.st_dev && kernels->st_ino == info.st_ino)
        return CALL_CONTINUE;
    long result = powers_fork_as_caller(call);
    if (result != 0)
        return result;
    // The broker's walk may have passed a folder that is closed to an image's other user.
    char inside[PATH_MAX];
    if (descriptor_path(found, inside, sizeof inside) < 0 || resolve_exact(AT_FDCWD, inside) < 0)
        powers_finish(call, -errno);
    int file = open(descriptor_name(found).text, (int)call->flags & ~O_NOFOLLOW);
    powers_finish(call,
                  file < 0 ? -errno : call_give_descriptor(call, file, call->flags & O_CLOEXEC));
}

static long ask_if_hidden(struct call *call, const struct entry *entry) {
    return may_hide(entry)
               ? questions_ask(call, &(struct question){"read", entry->path, ""}, CALL_CONTINUE)
               : CALL_CONTINUE;
}

long broker_read(struct call *call) {
    char text[PATH_MAX];
    char from_proc[PATH_MAX + 32];
    struct stat info;
    if (call->folders[0] != AT_FDCWD || call->resolve ||
        call_read_text(call, call->paths[0], text, PATH_MAX) < 0)
        return CALL_CONTINUE;
    // Most opens are of libraries and headers.
    const struct zone *system = path_within(text, "/usr") ? zone_of(text) : NULL;
    if (system && system->kind != ZONE_HIDDEN)
        return CALL_CONTINUE;
    snprintf(from_proc, sizeof from_proc, "/proc/%u/cwd/%s", call->notice.pid, text);
    bool found = stat(text[0] == '/' ? text : from_proc, &info) == 0;
    bool is_missing = !found && (errno == ENOENT || errno == ENOTDIR);
    bool may_ask =
        found ? placeholder_matches(&info) : is_missing && !is_plainly_missing(call, text);
    bool may_be_astray =
        mounts_has_grafts() && text[0] && text[0] != '/' && !(call->flags & O_PATH);
    if (!may_ask && !may_be_astray)
        return CALL_CONTINUE;
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    entry_stops *follow = call->flags & O_NOFOLLOW ? NULL : entry_never_stops;
    if (entry_find_text(&entry, call, AT_FDCWD, text, follow) < 0)
        return CALL_CONTINUE;
    if (may_be_astray && entry.is_past_cover && is_hosts(&entry))
        return open_past_cover(call, &entry, found ? &info : NULL);
    return may_ask ? ask_if_hidden(call, &entry) : CALL_CONTINUE;
}
