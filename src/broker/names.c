// Calls that add, move and remove names.

#include "broker/guard.h"
#include "broker/operations.h"
#include "broker/powers.h"
#include "exec/fd.h"
#include "linux/descriptors.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

struct name {
    char text[NAME_MAX + 2];
};

// The kernel gives a last slash a meaning, and none of these calls follows a link for it.
static struct name as_written(const struct entry *entry) {
    struct name name;
    snprintf(name.text, sizeof name.text, "%s%s", entry->name, entry->slash ? "/" : "");
    return name;
}

static bool is_brokered(const struct entry *entry) {
    return entry->zone && entry->zone->kind == ZONE_BROKERED;
}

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
    if (refusal)
        return refusal;
    struct name name = as_written(&entry);
    if (kind == RULES_LINK)
        return call_result(symlinkat(text, entry.twin, name.text));
    if (powers_take_umask(call) < 0)
        return -errno;
    if (kind == RULES_FOLDER)
        return call_result(mkdirat(entry.twin, name.text, call->mode));
    return call_result(mknodat(entry.twin, name.text, call->mode, (unsigned)call->values[0]));
}

long broker_unlink(struct call *call) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find(&entry, call, 0, NULL) < 0)
        return CALL_CONTINUE;
    enum rules_kind kind = is_brokered(&entry) ? guard_kind(&entry) : RULES_FILE;
    long refusal = guard_admit(call, &entry, GUARD_REMOVE, kind);
    if (refusal)
        return refusal;
    return call_result(unlinkat(entry.twin, as_written(&entry).text, (int)call->flags));
}

static int find_both(struct call *call, struct entry *from, struct entry *to, entry_stops *follow) {
    if (entry_find(from, call, 0, follow) < 0 || entry_find(to, call, 1, NULL) < 0)
        return -1;
    return is_brokered(from) || is_brokered(to) ? guard_lock(true) : 0;
}

// A second name would be a way to write a protected file, so the first is judged too.
long broker_link(struct call *call) {
    SCOPED_ENTRY struct entry from = ENTRY_NONE;
    SCOPED_ENTRY struct entry to = ENTRY_NONE;
    bool follows = call->flags & AT_SYMLINK_FOLLOW;
    if (call->flags & ~(unsigned)(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH) ||
        find_both(call, &from, &to, follows ? entry_never_stops : NULL) < 0 || from.slash)
        return CALL_CONTINUE;
    struct stat info;
    if (guard_inspect(&from, &info) < 0)
        return CALL_CONTINUE;
    enum rules_kind kind = guard_kind(&from);
    long refusal = guard_admit(call, &to, GUARD_CREATE, kind);
    if (!refusal && from.zone != to.zone)
        refusal = guard_inspect(&to, &info) == 0 ? -EEXIST : -EXDEV;
    if (refusal || (refusal = guard_admit(call, &from, GUARD_CHANGE, kind)))
        return refusal;
    // The source may have changed since it was looked at.
    if (fstat(from.twin, &info) < 0 || S_ISLNK(info.st_mode) != (kind == RULES_LINK))
        return -ENOENT;
    return call_result(linkat(AT_FDCWD, descriptor_name(from.twin).text, to.twin,
                              as_written(&to).text, AT_SYMLINK_FOLLOW));
}

// Judges what is at `from` under both names.
static long admit_move(struct call *call, struct entry *from, struct entry *to) {
    enum guard_use use = call->flags & RENAME_NOREPLACE ? GUARD_CREATE : GUARD_PUT;
    struct stat info;
    enum rules_kind seen = guard_kind(from);
    long refusal = guard_admit(call, from, GUARD_REMOVE, seen);
    if (refusal)
        return refusal;
    if (fstatat(from->twin, from->name, &info, AT_SYMLINK_NOFOLLOW) < 0)
        return -errno;
    enum rules_kind kind = guard_kind_of(info.st_mode);
    if ((kind != seen && (refusal = guard_admit(call, from, GUARD_REMOVE, kind))) ||
        (refusal = guard_admit(call, to, use, kind)))
        return refusal;
    return kind == RULES_FOLDER ? guard_admit_move(call, from, to) : 0;
}

long broker_rename(struct call *call) {
    SCOPED_ENTRY struct entry from = ENTRY_NONE;
    SCOPED_ENTRY struct entry to = ENTRY_NONE;
    if (find_both(call, &from, &to, NULL) < 0)
        return CALL_CONTINUE;
    // Between two mounts, the kernel's answer is EXDEV, and programs then copy.
    if (from.zone != to.zone)
        return CALL_CONTINUE;
    if (call->flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
        return is_brokered(&from) ? -EINVAL : CALL_CONTINUE;
    long refusal = admit_move(call, &from, &to);
    if (!refusal && call->flags & RENAME_EXCHANGE)
        refusal = admit_move(call, &to, &from);
    else if (!refusal && guard_kind(&to) == RULES_LINK)
        refusal = guard_admit(call, &to, GUARD_REMOVE, RULES_LINK);
    if (refusal)
        return refusal;
    return call_result(
        renameat2(from.twin, as_written(&from).text, to.twin, as_written(&to).text, call->flags));
}
