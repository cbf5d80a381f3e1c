#include "image/unpack.h"

#include "exec/clock.h"
#include "exec/fd.h"
#include "image/entry.h"
#include "image/folders.h"
#include "image/quota.h"
#include "image/seal.h"
#include "linux/resolve.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ARCHIVE, ROOT, LAYER, LAST_UID, LAST_GID, MAX_BYTES, MAX_ENTRIES, ARGUMENTS };
enum { READ_SIZE = 256 << 10, REPORT_EVERY_MS = 50 };

// Links and `..` need no checks: they lead nowhere but the root.
enum {
    KEPT =
        ARCHIVE_EXTRACT_OWNER | ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME | ARCHIVE_EXTRACT_XATTR
};

static struct quota quota;
static int64_t reported_at;

static void report(struct unpacking *self) {
    int64_t done = lib.archive_filter_bytes(self->reader, -1);
    dprintf(STDOUT_FILENO, "%" PRId64 " %" PRId64 " %" PRId64 "\n", done, quota.bytes,
            quota.entries);
    reported_at = now_ms();
}

static void report_sometimes(struct unpacking *self) {
    if (now_ms() - reported_at >= REPORT_EVERY_MS)
        report(self);
}

// With noexec, because the C library would otherwise load its modules from the image.
static int enter(const char *root) {
    struct mount_attr change = {.attr_set =
                                    MOUNT_ATTR_NOEXEC | MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID};
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount(root, root, NULL, MS_BIND, NULL) < 0 ||
        mount_setattr(AT_FDCWD, root, 0, &change, sizeof change) < 0 || chroot(root) < 0)
        return -1;
    return chdir("/");
}

static int open_archives(struct unpacking *self, int file) {
    // In any other locale libarchive would normalize names.
    setlocale(LC_ALL, "C");
    umask(022);
    if (!(self->reader = lib.archive_read_new()) || !(self->writer = lib.archive_write_disk_new()))
        return -1;
    lib.archive_read_support_filter_bzip2(self->reader);
    lib.archive_read_support_filter_gzip(self->reader);
    lib.archive_read_support_filter_xz(self->reader);
    lib.archive_read_support_filter_zstd(self->reader);
    lib.archive_read_support_format_tar(self->reader);
    lib.archive_read_support_format_empty(self->reader);
    lib.archive_write_disk_set_options(self->writer, KEPT);
    return lib.archive_read_open_fd(self->reader, file, READ_SIZE) < ARCHIVE_WARN
               ? entry_fail(self, self->reader)
               : 0;
}

static void report_counting(void *self) {
    report_sometimes(self);
}

static int count_copies(struct unpacking *self) {
    if (fchdir(self->layer) < 0 || quota_count_stored(&quota, report_counting, self) < 0)
        return -1;
    return chdir("/");
}

// On a failure *name is the entry's, if there is one.
static int write_entries(struct unpacking *self, char **args, const char **name) {
    quota.max_bytes = strtoll(args[MAX_BYTES], NULL, 10);
    quota.max_entries = strtoll(args[MAX_ENTRIES], NULL, 10);
    while (!self->ended) {
        struct archive_entry *entry;
        int status = lib.archive_read_next_header(self->reader, &entry);
        if (status == ARCHIVE_EOF)
            break;
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return entry_fail(self, self->reader);
        quota_count_entry(&quota, entry);
        if (quota_check(&quota) < 0)
            return -1;
        if (entry_write(self, entry) < 0) {
            *name = lib.archive_entry_pathname(entry);
            return -1;
        }
        quota_count_link(&quota, entry);
        quota.entries += self->folders_behind_links;
        self->folders_behind_links = 0;
        report_sometimes(self);
    }
    if (lib.archive_write_close(self->writer) < ARCHIVE_WARN)
        return entry_fail(self, self->writer);
    folders_finish();
    if (strcmp(args[ROOT], args[LAYER]) != 0 && count_copies(self) < 0)
        return -1;
    report(self);
    return quota_check(&quota);
}

// unpack ARCHIVE ROOT LAYER LAST_UID LAST_GID MAX_BYTES MAX_ENTRIES: ROOT is the folder LAYER, or
// an overlay that writes to it, and becomes the process's root. Prints lines of three numbers: the
// archive's bytes read, and the bytes and entries unpacked. Fails with ERANGE past MAX_BYTES,
// EOVERFLOW past MAX_ENTRIES, and ELIBACC without libarchive.
static int step_unpack(struct worker *worker, char **args) {
    SCOPED_FD int file = open(args[ARCHIVE], O_RDONLY | O_CLOEXEC);
    SCOPED_FD int layer = file < 0 ? -1 : resolve_exact(AT_FDCWD, args[LAYER]);
    if (layer < 0)
        return -1;
    const char *name = NULL;
    struct unpacking self = {
        .layer = layer,
        .last_uid = strtoll(args[LAST_UID], NULL, 10),
        .last_gid = strtoll(args[LAST_GID], NULL, 10),
        .problem = libarchive_load(),
        .on_progress = report_sometimes,
    };
    errno = ELIBACC;
    if (!self.problem && enter(args[ROOT]) == 0 && open_archives(&self, file) == 0 &&
        write_entries(&self, args, &name) == 0)
        return 0;
    int error = errno;
    snprintf(worker->detail, sizeof worker->detail, "%.200s%s%s", name ? name : "",
             name ? ": " : "", self.problem ? self.problem : strerror(error));
    errno = error;
    return -1;
}

const struct step unpack_steps[] = {
    {"unpack", ARGUMENTS, step_unpack},
    {"seal", 2, seal_step},
    {0},
};
