#include "broker/own_copy.h"

#include "broker/powers.h"
#include "broker/twin.h"
#include "exec/fd.h"
#include "linux/descriptors.h"

#include <stdio.h>
#include <sys/random.h>
#include <sys/xattr.h>
#include <unistd.h>

static const char ACL[] = "system.posix_acl_access";

// The group's bits must not pass to another group, and those of an ACL's mask to none.
static mode_t mode_for(int copy, int source, const struct stat *info) {
    struct stat made;
    bool has_same_group = fstat(copy, &made) == 0 && made.st_gid == info->st_gid &&
                          fgetxattr(source, ACL, NULL, 0) < 0;
    mode_t group = has_same_group ? S_IRWXG : (info->st_mode & S_IRWXO) << 3;
    return info->st_mode & (S_IRWXU | group | S_IRWXO);
}

// Whoever has it open for writing would go on with another file than the project's.
static int fill(int copy, int file, const struct stat *info, off_t kept) {
    SCOPED_FD int source = open(descriptor_name(file).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (source >= 0 && descriptor_has_writer(source))
        return fail(EBUSY);
    if (source < 0 ||
        descriptor_copy(copy, source, kept < info->st_size ? kept : info->st_size) < 0)
        return -1;
    // It may have one from its folder.
    fremovexattr(copy, ACL);
    // To anybody but root, another owner looks like `nobody`.
    if ((powers_are_roots() && fchown(copy, info->st_uid, info->st_gid) < 0) ||
        fchmod(copy, mode_for(copy, source, info)) < 0)
        return -1;
    return futimens(copy, (struct timespec[]){info->st_atim, info->st_mtim});
}

// The host may save or remove the file at any time.
static int check_unchanged(int folder, const struct entry *entry, const struct stat *info) {
    struct stat now;
    bool is_same = fstatat(folder, entry->name, &now, AT_SYMLINK_NOFOLLOW) == 0 &&
                   now.st_dev == info->st_dev && now.st_ino == info->st_ino &&
                   now.st_size == info->st_size && now.st_ctim.tv_sec == info->st_ctim.tv_sec &&
                   now.st_ctim.tv_nsec == info->st_ctim.tv_nsec;
    return is_same ? 0 : fail(ENTRY_CHANGED);
}

int own_copy_put(struct entry *entry, const struct stat *info, off_t kept) {
    char name[32];
    unsigned number = 0;
    (void)!getrandom(&number, sizeof number, 0);
    snprintf(name, sizeof name, ".pcsh-%x", number);
    SCOPED_FD int folder = twin_find_folder(entry);
    if (folder < 0)
        return fail(ENTRY_CHANGED);
    SCOPED_FD int copy = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (copy < 0)
        return -1;
    if (fill(copy, entry->twin, info, kept) < 0 || check_unchanged(folder, entry, info) < 0 ||
        renameat(folder, name, folder, entry->name) < 0) {
        int error = errno;
        unlinkat(folder, name, 0);
        return fail(error);
    }
    fd_close(&entry->twin);
    entry->twin = open(descriptor_name(copy).text, O_PATH | O_CLOEXEC);
    return entry->twin < 0 ? -1 : 0;
}
