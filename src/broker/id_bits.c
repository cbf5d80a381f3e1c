#include "broker/id_bits.h"

#include "broker/changes.h"
#include "broker/contents.h"
#include "broker/guard.h"
#include "broker/powers.h"
#include "broker/walk.h"
#include "exec/fd.h"
#include "linux/descriptors.h"
#include "linux/resolve.h"

#include <errno.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { ID_BITS = S_ISUID | S_ISGID };

static const char CAPABILITIES[] = "security.capability";

bool id_bits_are_asked(const struct call *call) {
    return call->mode & ID_BITS && powers_are_roots();
}

static bool is_folder(int file) {
    struct stat info;
    return fstat(file, &info) == 0 && S_ISDIR(info.st_mode);
}

static bool is_in_image(int file) {
    SCOPED_FD int root = resolve_exact(AT_FDCWD, "/");
    return descriptor_same_mount(root, file);
}

long id_bits_set(struct call *call, struct entry *entry) {
    if (entry_is_brokered(entry)) {
        long refusal = guard_admit(call, entry, GUARD_CHANGE, guard_kind(entry));
        if (refusal || (refusal = contents_admit_mode(call, entry)))
            return refusal == CALL_CONTINUE ? -ENOENT : refusal;
        return is_folder(entry->twin) ? changes_apply(call, entry->twin) : -EPERM;
    }
    SCOPED_FD int file = entry_open(entry);
    if (file < 0)
        return -ENOENT;
    long result = is_folder(file) || is_in_image(file) ? powers_fork_as_caller(call) : -EPERM;
    if (result == 0)
        powers_finish(call, changes_apply(call, file));
    return result;
}

// Only a new file, as apk and BusyBox's tar make them.
long id_bits_create(struct call *call) {
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (entry_find(&entry, call, 0, NULL) < 0)
        return -errno;
    if (entry.form != ENTRY_NAME || entry.slash || call->flags & O_DIRECTORY ||
        !is_in_image(entry.at))
        return entry.form == ENTRY_BEYOND ? -ENOENT : -EPERM;
    long result = powers_fork_as_caller(call);
    if (result != 0)
        return result;
    int file = openat(entry.at, entry.name, (int)call->flags | O_EXCL, call->mode);
    if (file < 0)
        powers_finish(call, errno == EEXIST && !(call->flags & O_EXCL) ? -EPERM : -errno);
    result = call_give_descriptor(call, file, call->flags & O_CLOEXEC);
    close(file);
    powers_finish(call, result);
}

bool id_bits_skip_capabilities(struct call *call) {
    char name[sizeof CAPABILITIES];
    SCOPED_ENTRY struct entry entry = ENTRY_NONE;
    if (call->operation != TRAP_SETXATTR ||
        call_read_text(call, call->values[0], name, sizeof name) < 0 ||
        strcmp(name, CAPABILITIES) != 0 || entry_find_changed(&entry, call, entry_never_stops) < 0)
        return false;
    SCOPED_FD int file = entry_open(&entry);
    return file >= 0 && is_in_image(file);
}

int id_bits_drop(int file) {
    struct stat info;
    if (!powers_are_roots())
        return 0;
    if (fstat(file, &info) < 0)
        return -1;
    if (!S_ISREG(info.st_mode))
        return 0;
    // By chmod, since a chown spares the setgid bit of a file that its group can't run.
    if (info.st_mode & ID_BITS &&
        chmod(descriptor_name(file).text, info.st_mode & ALLPERMS & ~ID_BITS) < 0)
        return -1;
    if (getxattr(descriptor_name(file).text, CAPABILITIES, NULL, 0) < 0 &&
        (errno == ENODATA || errno == ENOTSUP))
        return 0;
    // To no other owner. The kernel then takes the capabilities.
    return fchownat(file, "", (uid_t)-1, (gid_t)-1, AT_EMPTY_PATH);
}
