// Calls that change a file without opening it, and the call that asks whether one can be written.

#include "broker/caller.h"
#include "broker/changes.h"
#include "broker/contents.h"
#include "broker/given.h"
#include "broker/guard.h"
#include "broker/hard_links.h"
#include "broker/id_bits.h"
#include "broker/operations.h"
#include "broker/powers.h"
#include "broker/twin.h"
#include "broker/walk.h"
#include "exec/fd.h"
#include "linux/descriptors.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static long set_size_once_open(const struct call *call, int found, int flags) {
    SCOPED_FD int file = open(descriptor_name(found).text, O_WRONLY | O_CLOEXEC | flags);
    return file < 0 || !call_is_waiting(call) ? -errno : changes_apply(call, found);
}

// It waits for whoever has a lease on the file, and only an open can tell that without waiting.
static long set_size(const struct call *call, int found) {
    long result = set_size_once_open(call, found, O_NONBLOCK);
    if (result == -EWOULDBLOCK && (result = powers_fork(call)) == 0)
        powers_finish(call, set_size_once_open(call, found, 0));
    return result;
}

static bool may_widen_access(const struct call *call) {
    return call->operation == TRAP_CHMOD || call->operation == TRAP_SETXATTR ||
           call->operation == TRAP_REMOVEXATTR;
}

// Without the mark in its mode, the writes in it would stay inside.
static long set_mode_but_mark(const struct call *call, const struct entry *entry) {
    mode_t mode = (call->mode & ACCESSPERMS & ~(S_IWGRP | S_IWOTH)) | S_ISVTX;
    SCOPED_FD int folder = entry_open(entry);
    struct stat info;
    if (folder < 0 || fstat(folder, &info) < 0 || !S_ISDIR(info.st_mode))
        return -ENTRY_CHANGED;
    long result = powers_fork_as_caller(call);
    if (result == 0)
        powers_finish(call, call_result(chmod(descriptor_name(folder).text, mode)));
    return result;
}

static long set_id_bits(struct call *call) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find_changed(&entry, call, guard_stops_at_link) < 0)
        return -errno;
    return entry_stands_in(&entry) ? set_mode_but_mark(call, &entry) : id_bits_set(call, &entry);
}

long broker_change(struct call *call) {
    bool sets_times = call->operation >= TRAP_UTIMES && call->operation <= TRAP_UTIMENS64;
    call->by_descriptor |= sets_times && !call->paths[0];
    if (call->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if (call->by_descriptor && call->flags && call->folders[0] != AT_FDCWD)
        return -EINVAL;
    if (call->operation == TRAP_TRUNCATE && changes_size(call) < 0)
        return -EINVAL;
    if (call->by_descriptor && call->folders[0] < 0)
        return sets_times && call->folders[0] == AT_FDCWD ? -EFAULT : -EBADF;
    if (call->operation == TRAP_CHMOD && id_bits_are_asked(call))
        return set_id_bits(call);
    if (id_bits_skip_capabilities(call))
        return 0;
    // A file that is open for writing is on a mount where the kernel lets it be changed. Root's
    // lost its privileges when it was opened.
    if (call->by_descriptor && call->operation != TRAP_CHOWN &&
        caller_writes_to(call, call->folders[0]))
        return CALL_CONTINUE;
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find_changed(&entry, call, guard_stops_at_link) < 0)
        return errno == ENOENT ? guard_pass_on(&entry) : CALL_CONTINUE;
    // nginx gives its log to its own user, which would lock the caller out of it.
    if (call->operation == TRAP_CHOWN && given_has(&entry))
        return 0;
    // `chown -R app .` is a usual step in an image, and changes nothing that a rule could guard.
    if (call->operation == TRAP_CHOWN && powers_include_other_users() && entry.mode &&
        entry_is_brokered(&entry) && guard_matches(entry.path, guard_kind(&entry)))
        return 0;
    long refusal = guard_admit(call, &entry, GUARD_CHANGE, guard_kind(&entry));
    if (refusal == CALL_CONTINUE && call->operation == TRAP_CHMOD && entry_stands_in(&entry))
        return set_mode_but_mark(call, &entry);
    // An ACL sets the mode too. Programs then fall back on chmod.
    if (refusal == CALL_CONTINUE && call->operation == TRAP_SETXATTR && entry_stands_in(&entry))
        return -EOPNOTSUPP;
    // A chown has no effect, so it needs no writable mount.
    if (refusal)
        return refusal == -EROFS && call->operation == TRAP_CHOWN ? 0 : refusal;
    if ((refusal = contents_admit_mode(call, &entry)))
        return refusal;
    if (may_widen_access(call) && id_bits_drop(entry.twin) < 0)
        return -errno;
    if (call->operation != TRAP_TRUNCATE || !S_ISREG(entry.mode))
        return changes_apply(call, entry.twin);
    refusal = hard_links_admit(&entry, changes_size(call));
    return refusal ? refusal : set_size(call, entry.twin);
}

long broker_access(struct call *call) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (call->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_EACCESS))
        return CALL_CONTINUE;
    if (entry_find_changed(&entry, call, entry_never_stops) < 0)
        return errno == ENOENT ? guard_pass_on(&entry) : CALL_CONTINUE;
    if (!entry.zone)
        return CALL_CONTINUE;
    // Told that the file system is read-only, `rm` would give up before it could be asked for.
    if (entry.zone->kind == ZONE_SHOWN && (S_ISREG(entry.mode) || S_ISDIR(entry.mode)))
        return -EACCES;
    if (!entry_is_brokered(&entry) || !entry.mode)
        return guard_pass_on(&entry);
    if (twin_open_file(&entry) < 0)
        return errno == ENTRY_CHANGED ? -errno : CALL_CONTINUE;
    if (guard_denies(entry.path, guard_kind(&entry)))
        return -EACCES;
    return call_result(faccessat(entry.twin, "", (int)call->mode, AT_EMPTY_PATH | AT_EACCESS));
}
