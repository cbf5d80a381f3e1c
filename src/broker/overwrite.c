#include "broker/overwrite.h"

#include "broker/powers.h"
#include "exec/fd.h"
#include "linux/descriptors.h"

#include <errno.h>
#include <limits.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

bool overwrite_takes(const struct call *call, const struct entry *from, const struct entry *to) {
    bool is_own = from->zone && (from->zone->kind == ZONE_OWN || from->zone->kind == ZONE_FREE);
    return is_own && !call->flags && to->form == ENTRY_NAME && from->form == ENTRY_NAME &&
           S_ISREG(from->mode) && !from->slash && !to->slash && !entry_is_shared_alone(from) &&
           descriptor_same_mount(from->at, to->at);
}

bool overwrite_fits(const struct call *call, const struct entry *from, const struct entry *to) {
    return entry_is_shared_alone(to) && to->zone->kind != ZONE_HIDDEN &&
           overwrite_takes(call, from, to);
}

static int open_plain(const struct entry *entry, int access) {
    struct stat info;
    SCOPED_FD int file = openat(entry->at, entry->name, access | O_NOFOLLOW | O_NONBLOCK);
    if (file < 0 || fstat(file, &info) < 0)
        return -1;
    errno = EBUSY;
    return S_ISREG(info.st_mode) ? fd_take(&file) : -1;
}

// What its writer has yet to flush would go to a deleted file.
static bool is_unwritten(int file) {
    struct stat info;
    return fstat(file, &info) == 0 && info.st_size == 0 && descriptor_has_writer(file);
}

static int move_contents(const struct entry *from, const struct entry *to) {
    SCOPED_FD int source = open_plain(from, O_RDONLY);
    if (source >= 0 && is_unwritten(source))
        return fail(EBUSY);
    SCOPED_FD int target = source < 0 ? -1 : open_plain(to, O_WRONLY);
    if (target < 0)
        return -1;
    off_t size = 0;
    for (ssize_t sent; (sent = sendfile(target, source, &size, INT_MAX)) != 0;)
        if (sent < 0)
            return -1;
    return ftruncate(target, size) < 0 ? -1 : unlinkat(from->at, from->name, 0);
}

long overwrite(const struct call *call, const struct entry *from, const struct entry *to) {
    long result = powers_fork_as_caller(call);
    if (result == 0)
        powers_finish(call, call_result(move_contents(from, to)));
    return result;
}
