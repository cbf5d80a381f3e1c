// Moves names.

#include "broker/contents.h"
#include "broker/guard.h"
#include "broker/operations.h"
#include "broker/overwrite.h"
#include "broker/walk.h"
#include "broker/write_lock.h"
#include "linux/descriptors.h"

#include <errno.h>
#include <stdio.h>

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
    return kind == RULES_FOLDER ? contents_admit_move(call, from, to) : 0;
}

// Whether the kernel would carry it out among the sandbox's own files, of which some only stand in
// for the host's.
static bool stays_inside(const struct entry *from, const struct entry *to) {
    return from->mode && from->zone && from->zone->kind == ZONE_OWN && to->zone &&
           (to->zone->kind == ZONE_OWN || to->zone->kind == ZONE_HIDDEN) &&
           to->path[to->zone->length] && descriptor_same_mount(from->at, to->at);
}

// Between two mounts, the kernel's answer is EXDEV, and programs then copy.
static long between_zones(struct call *call, struct entry *from, const struct entry *to) {
    // It may only be hidden.
    if (!from->mode)
        return entry_is_brokered(from) ? CALL_CONTINUE
                                       : guard_admit(call, from, GUARD_REMOVE, RULES_FILE);
    bool is_past_cover = from->is_past_cover || to->is_past_cover;
    return is_past_cover && !descriptor_same_mount(from->at, to->at) ? -EXDEV : CALL_CONTINUE;
}

long broker_rename(struct call *call) {
    SCOPED_ENTRY struct entry from = ENTRY_NONE;
    SCOPED_ENTRY struct entry to = ENTRY_NONE;
    if (entry_find(&from, call, 0, NULL) < 0 || entry_find(&to, call, 1, NULL) < 0)
        return CALL_CONTINUE;
    bool is_taken = to.mode && call->flags & RENAME_NOREPLACE;
    if (contents_is_fixed(&from) || (call->flags & RENAME_EXCHANGE && contents_is_fixed(&to)))
        return -EBUSY;
    // It will be a mount of its own, which only `overwrite` can rename onto.
    if (from.mode && !is_taken && entry_is_awaited(&to))
        return overwrite_takes(call, &from, &to) ? guard_admit(call, &to, GUARD_PUT, RULES_FILE)
                                                 : -EXDEV;
    if (from.mode && guard_would_shadow(&to))
        return guard_ask_about_shadow(call, &to);
    // The sandbox's own folder would take the stand-in's place. Programs then copy.
    if (S_ISDIR(from.mode) && !is_taken && from.inode != to.inode && entry_stands_in(&to))
        return -EXDEV;
    if (from.mode && to.form == ENTRY_BEYOND)
        return guard_admit(call, &to, GUARD_PUT, guard_kind(&from));
    if (overwrite_fits(call, &from, &to))
        return to.zone->kind == ZONE_FREE ? overwrite(call, &from, &to)
                                          : guard_admit(call, &to, GUARD_CHANGE, RULES_FILE);
    // Its name can come or go only with its folder shared.
    if (from.zone != to.zone && from.mode && !is_taken && descriptor_same_mount(from.at, to.at) &&
        (entry_is_shared_alone(&from) || entry_is_shared_alone(&to)))
        return guard_admit(call, entry_is_shared_alone(&from) ? &from : &to, GUARD_REMOVE,
                           RULES_FILE);
    if (!is_taken && stays_inside(&from, &to) &&
        guard_admit(call, &to, GUARD_PUT, guard_kind(&from)) == CALL_TAKEN)
        return CALL_TAKEN;
    if (from.zone != to.zone)
        return between_zones(call, &from, &to);
    if (call->flags & ~(unsigned)(RENAME_NOREPLACE | RENAME_EXCHANGE))
        return entry_is_brokered(&from) ? -EINVAL : CALL_CONTINUE;
    if (entry_is_brokered(&from) && (from.form != ENTRY_NAME || to.form != ENTRY_NAME))
        return guard_pass_on(from.form == ENTRY_BEYOND || to.form == ENTRY_NAME ? &from : &to);
    // `mv` tries this before it moves anything into a folder, so there is nothing to judge yet.
    if (entry_is_brokered(&from) && from.mode && is_taken && !(call->flags & RENAME_EXCHANGE))
        return -EEXIST;
    if (entry_is_brokered(&from) && write_lock_take(true) < 0)
        return -errno;
    long refusal = admit_move(call, &from, &to);
    if (!refusal && call->flags & RENAME_EXCHANGE)
        refusal = admit_move(call, &to, &from);
    else if (!refusal && guard_kind(&to) == RULES_LINK)
        refusal = guard_admit(call, &to, GUARD_REMOVE, RULES_LINK);
    if (refusal)
        return refusal;
    return call_result(
        renameat2(from.twin, entry_name(&from).text, to.twin, entry_name(&to).text, call->flags));
}
