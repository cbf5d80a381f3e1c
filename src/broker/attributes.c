// Calls that change a file without opening it, and the call that asks whether one can be written.

#include "broker/guard.h"
#include "broker/operations.h"
#include "broker/powers.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/resolve.h"

#include <errno.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { SETID = S_ISUID | S_ISGID, MICROSECONDS = 1000000 };

static int read_times(const struct call *call, struct timespec times[2]) {
    bool whole_seconds = call->operation == TRAP_UTIME;
    size_t count = whole_seconds ? 2 : 4;
    int64_t numbers[4] = {0};
    int32_t narrow[4] = {0};
    bool is_narrow = call->narrow && call->operation != TRAP_UTIMENS64;
    if (call_read(call, call->values[0], is_narrow ? (void *)narrow : (void *)numbers,
                  count * (is_narrow ? sizeof *narrow : sizeof *numbers)) < 0)
        return -1;
    for (size_t i = 0; is_narrow && i < count; i++)
        numbers[i] = narrow[i];
    for (size_t i = 0; i < 2; i++) {
        int64_t part = call->narrow ? (int32_t)numbers[2 * i + 1] : numbers[2 * i + 1];
        if (call->operation == TRAP_UTIMES)
            part = part >= 0 && part < MICROSECONDS ? part * 1000 : -1;
        times[i] = whole_seconds ? (struct timespec){numbers[i], 0}
                                 : (struct timespec){numbers[2 * i], part};
    }
    return 0;
}

static long set_times(const struct call *call, int file) {
    struct timespec times[2];
    if (call->values[0] && read_times(call, times) < 0)
        return -errno;
    return call_result(utimensat(file, "", call->values[0] ? times : NULL, AT_EMPTY_PATH));
}

static long set_size(const struct call *call, int file) {
    int64_t size = call->value_count == 2 ? (int64_t)(call->values[0] | call->values[1] << 32)
                   : call->narrow         ? (int32_t)call->values[0]
                                          : (int64_t)call->values[0];
    return call_result(truncate(descriptor_name(file).text, size));
}

static long set_extended(const struct call *call, int file) {
    static char value[XATTR_SIZE_MAX];
    char name[XATTR_NAME_MAX + 1];
    size_t size = call->values[2];
    if (call_read_text(call, call->values[0], name, sizeof name) < 0)
        return errno == ENAMETOOLONG ? -ERANGE : -errno;
    if (call->operation == TRAP_REMOVEXATTR)
        return call_result(removexattr(descriptor_name(file).text, name));
    if (size > sizeof value)
        return -E2BIG;
    if (size > 0 && call_read(call, call->values[1], value, size) < 0)
        return -errno;
    return call_result(
        setxattr(descriptor_name(file).text, name, value, size, (int)call->values[3]));
}

static long apply(const struct call *call, int file) {
    switch (call->operation) {
    case TRAP_CHMOD:
        return call_result(chmod(descriptor_name(file).text, call->mode));
    case TRAP_CHOWN:
        // A shared file stays the user's, whoever an image or an archive says should own it.
        return 0;
    case TRAP_TRUNCATE:
        return set_size(call, file);
    case TRAP_SETXATTR:
    case TRAP_REMOVEXATTR:
        return set_extended(call, file);
    default:
        return set_times(call, file);
    }
}

static bool is_folder(int file) {
    struct stat info;
    return fstat(file, &info) == 0 && S_ISDIR(info.st_mode);
}

// A setuid file of the host's root would be a way to become root there. So such a call never goes
// back to the kernel, and it succeeds only for a folder, or in an image's own files.
static long set_id_bits(struct call *call, const struct entry *entry) {
    SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
    SCOPED_FD int file = entry_open(entry);
    struct call_identity identity;
    if (file < 0 || call_identify(call, &identity) < 0)
        return -ENOENT;
    if (!is_folder(file) && !descriptor_same_mount(root, file))
        return -EPERM;
    long result = powers_fork_as(call, &identity);
    if (result == 0)
        powers_finish(call, apply(call, file));
    return result;
}

// A descriptor that is open for writing is on a mount where the kernel lets it be changed.
static bool is_open_for_writing(const struct call *call) {
    SCOPED_FD int file = call_descriptor(call, call->folders[0]);
    return file >= 0 && (fcntl(file, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

static int find_subject(struct entry *entry, struct call *call, entry_stops *follow) {
    bool follows = !(call->flags & AT_SYMLINK_NOFOLLOW);
    if (entry_find(entry, call, 0, follows ? follow : NULL) < 0)
        return -1;
    if (entry->slash && !follows && entry_find(entry, call, 0, follow) < 0)
        return -1;
    errno = ENOTDIR;
    return entry->slash && guard_kind(entry) != RULES_FOLDER ? -1 : 0;
}

long broker_change(struct call *call) {
    bool sets_times = call->operation >= TRAP_UTIMES && call->operation <= TRAP_UTIMENS64;
    bool risky = call->operation == TRAP_CHMOD && call->mode & SETID && powers_are_roots();
    call->by_descriptor |= sets_times && !call->paths[0];
    if (call->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH))
        return -EINVAL;
    if (call->by_descriptor && call->folders[0] < 0)
        return sets_times && call->folders[0] == AT_FDCWD ? -EFAULT : -EBADF;
    if (call->by_descriptor && !risky && call->operation != TRAP_CHOWN && is_open_for_writing(call))
        return CALL_CONTINUE;
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (find_subject(&entry, call, guard_stops_at_link) < 0)
        return risky ? -errno : CALL_CONTINUE;
    if (risky && !(entry.zone && entry.zone->kind == ZONE_BROKERED))
        return set_id_bits(call, &entry);
    long refusal = guard_admit(call, &entry, GUARD_CHANGE, guard_kind(&entry));
    if (refusal)
        return risky && refusal == CALL_CONTINUE ? -ENOENT : refusal;
    return risky && !is_folder(entry.twin) ? -EPERM : apply(call, entry.twin);
}

long broker_access(struct call *call) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (call->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH | AT_EACCESS) ||
        find_subject(&entry, call, entry_never_stops) < 0 || !entry.zone ||
        entry.zone->kind != ZONE_BROKERED || guard_open_file(&entry) < 0)
        return CALL_CONTINUE;
    if (guard_denies(entry.path, guard_kind(&entry)))
        return -EACCES;
    return call_result(faccessat(entry.twin, "", (int)call->mode, AT_EMPTY_PATH | AT_EACCESS));
}
