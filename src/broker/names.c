// Calls that add and remove names.

#include "broker/caller.h"
#include "broker/guard.h"
#include "broker/operations.h"
#include "broker/walk.h"
#include "broker/write_lock.h"
#include "exec/fd.h"
#include "linux/descriptors.h"

#include <errno.h>
#include <unistd.h>

long broker_create(struct call *call) {
    char text[PATH_MAX];
    enum rules_kind kind = call->operation == TRAP_MKDIR     ? RULES_FOLDER
                           : call->operation == TRAP_SYMLINK ? RULES_LINK
                                                             : RULES_FILE;
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find(&entry, call, 0, NULL) < 0 ||
        (kind == RULES_LINK && call_read_text(call, call->values[0], text, sizeof text) < 0))
        return CALL_CONTINUE;
    long refusal = guard_admit(call, &entry, GUARD_CREATE, kind);
    if (refusal == CALL_CONTINUE && guard_would_shadow(&entry))
        return guard_ask_about_shadow(call, &entry);
    if (refusal)
        return refusal;
    struct entry_name name = entry_name(&entry);
    if (kind == RULES_LINK)
        return call_result(symlinkat(text, entry.twin, name.text));
    if (caller_take_umask(call) < 0)
        return -errno;
    if (kind == RULES_FOLDER)
        return call_result(mkdirat(entry.twin, name.text, call->mode));
    return call_result(mknodat(entry.twin, name.text, call->mode, (unsigned)call->values[0]));
}

static bool has_other_names(const struct entry *entry) {
    struct stat info;
    return fstatat(entry->twin, entry->name, &info, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISREG(info.st_mode) && info.st_nlink > 1;
}

long broker_unlink(struct call *call) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find(&entry, call, 0, NULL) < 0)
        return CALL_CONTINUE;
    // The kernel would say that the mount is read-only, and `mv` would give up before it is asked.
    if (entry.form == ENTRY_NAME && !entry.mode && entry.zone &&
        (entry.zone->kind == ZONE_SHOWN || (entry_is_awaited(&entry) && !entry_is_on_host(&entry))))
        return -ENOENT;
    long refusal = guard_admit(call, &entry, GUARD_REMOVE, guard_kind(&entry));
    // Another run may have opened it by this name, and be about to count its names.
    if (!refusal && has_other_names(&entry)) {
        write_lock_release();
        refusal = write_lock_take(true) < 0
                      ? -errno
                      : guard_admit(call, &entry, GUARD_REMOVE, guard_kind(&entry));
    }
    if (refusal)
        return refusal;
    return call_result(unlinkat(entry.twin, entry_name(&entry).text, (int)call->flags));
}

// A second name would be a way to write a protected file, so the first is judged too.
long broker_link(struct call *call) {
    SCOPED_ENTRY struct entry from = ENTRY_NONE;
    SCOPED_ENTRY struct entry to = ENTRY_NONE;
    entry_stops *follow = call->flags & AT_SYMLINK_FOLLOW ? entry_never_stops : NULL;
    if (call->flags & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH) ||
        entry_find_subject(&from, call, follow) < 0)
        return CALL_CONTINUE;
    if (!from.mode)
        return guard_pass_on(&from);
    if (entry_find(&to, call, 1, NULL) < 0)
        return CALL_CONTINUE;
    enum rules_kind kind = guard_kind(&from);
    long refusal = guard_admit(call, &to, GUARD_CREATE, kind);
    if (refusal)
        return refusal;
    if (from.zone != to.zone)
        return to.mode ? -EEXIST : to.slash ? -ENOENT : -EXDEV;
    if ((refusal = guard_admit(call, &from, GUARD_CHANGE, kind)))
        return refusal;
    // The source may have changed since it was looked at.
    struct stat info;
    if (fstat(from.twin, &info) < 0 || S_ISLNK(info.st_mode) != (kind == RULES_LINK))
        return -ENOENT;
    return call_result(linkat(AT_FDCWD, descriptor_name(from.twin).text, to.twin,
                              entry_name(&to).text, AT_SYMLINK_FOLLOW));
}
