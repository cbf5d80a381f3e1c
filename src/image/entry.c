#include "image/entry.h"

#include "exec/remove_tree.h"
#include "image/folders.h"
#include "image/whiteout.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static const char OVERLAY_ATTRIBUTES[] = "user.overlay.";

int entry_fail(struct unpacking *self, struct archive *archive) {
    int error = lib.archive_errno(archive);
    self->problem = lib.archive_error_string(archive);
    errno = archive == self->writer && error > 0 ? error : EBADMSG;
    return -1;
}

// The writer only warns of an owner or an attribute that it could not set, whatever the cause.
static int check_written(struct unpacking *self, int status) {
    int error = status == ARCHIVE_OK ? 0 : lib.archive_errno(self->writer);
    bool full = error == ENOSPC || error == EDQUOT;
    return status < ARCHIVE_WARN || full ? entry_fail(self, self->writer) : 0;
}

// An entry replaces whatever has its name, but a folder merges with a folder.
static int make_way(const char *path, struct archive_entry *entry) {
    const char *original = lib.archive_entry_hardlink(entry);
    struct stat present;
    struct stat linked;
    if (lstat(path, &present) < 0)
        return 0;
    if (original && lstat(original, &linked) == 0 && linked.st_ino == present.st_ino &&
        linked.st_dev == present.st_dev)
        return 0;
    bool merges = S_ISDIR(present.st_mode) && lib.archive_entry_filetype(entry) == AE_IFDIR;
    return merges ? 0 : remove_tree(AT_FDCWD, path);
}

// These would be instructions to the overlay that the layer later lies in.
static int drop_overlay_attributes(struct archive_entry *entry) {
    const char *name;
    const void *value;
    size_t size;
    if (lib.archive_entry_xattr_reset(entry) == 0)
        return 0;
    struct archive_entry *copy = lib.archive_entry_clone(entry);
    if (!copy)
        return -1;
    lib.archive_entry_xattr_clear(entry);
    lib.archive_entry_xattr_reset(copy);
    while (lib.archive_entry_xattr_next(copy, &name, &value, &size) == ARCHIVE_OK)
        if (strncmp(name, OVERLAY_ATTRIBUTES, strlen(OVERLAY_ATTRIBUTES)) != 0)
            lib.archive_entry_xattr_add_entry(entry, name, value, size);
    lib.archive_entry_free(copy);
    return 0;
}

static int64_t mapped(int64_t id, int64_t last) {
    return id >= 0 && id <= last ? id : 0;
}

static int copy_data(struct unpacking *self, int64_t size) {
    const void *block;
    size_t length;
    la_int64_t offset;
    for (int64_t done = 0;; done = offset + (int64_t)length) {
        int status = lib.archive_read_data_block(self->reader, &block, &length, &offset);
        if (status == ARCHIVE_EOF)
            return 0;
        if (status < ARCHIVE_WARN) {
            // Some builders leave out the padding after the last file, and Docker accepts that.
            self->ended = done == size;
            return self->ended ? 0 : entry_fail(self, self->reader);
        }
        if (lib.archive_write_data_block(self->writer, block, length, offset) < ARCHIVE_OK)
            return entry_fail(self, self->writer);
        self->on_progress(self);
    }
}

// No user namespace can make a device, and a sandbox has a /dev of its own.
static bool is_left_out(struct unpacking *self, struct archive_entry *entry) {
    const char *original = lib.archive_entry_hardlink(entry);
    mode_t type = lib.archive_entry_filetype(entry);
    struct stat info;
    if (original)
        return self->has_left_out_device && lstat(original, &info) < 0;
    self->has_left_out_device |= type == AE_IFCHR || type == AE_IFBLK;
    return type == AE_IFCHR || type == AE_IFBLK;
}

// Makes the first folder that is missing on the way, also behind links.
static int make_next_folder(struct unpacking *self, const char *path) {
    char way[PATH_MAX];
    char text[PATH_MAX];
    char next[PATH_MAX];
    struct stat info;
    snprintf(way, sizeof way, "%s", path);
    for (int links = 0; links < MAX_LINKS; links++) {
        char *end = way;
        do {
            end = strchrnul(end + 1, '/');
            snprintf(next, sizeof next, "%.*s", (int)(end - way), way);
        } while (stat(next, &info) == 0 && *end);
        ssize_t length = readlink(next, text, sizeof text);
        if (length < 0) {
            int made = mkdir(next, 0755);
            self->folders_behind_links += made == 0 && links > 0;
            return made;
        }
        const char *slash = strrchr(next, '/');
        int kept = text[0] == '/' || !slash ? 0 : (int)(slash + 1 - next);
        if (snprintf(way, sizeof way, "%.*s%.*s", kept, next, (int)length, text) >= PATH_MAX)
            break;
    }
    return -1;
}

// libarchive makes missing parents too, but none behind a link that leads nowhere yet.
static int write_header(struct unpacking *self, struct archive_entry *entry, char *path) {
    int64_t size = lib.archive_entry_size(entry);
    int status = lib.archive_write_header(self->writer, entry);
    char *slash = strrchr(path, '/');
    if (status != ARCHIVE_FAILED || !slash || slash == path)
        return status;
    *slash = '\0';
    while (make_next_folder(self, path) == 0)
        continue;
    // The failure has cleared it.
    lib.archive_entry_set_size(entry, size);
    return lib.archive_write_header(self->writer, entry);
}

int entry_write(struct unpacking *self, struct archive_entry *entry) {
    char path[PATH_MAX];
    const char *name = lib.archive_entry_pathname(entry);
    size_t length = (size_t)snprintf(path, sizeof path, "%s", name ? name : "");
    if (length >= sizeof path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    while (length > 1 && path[length - 1] == '/')
        path[--length] = '\0';
    if (whiteout_is(path))
        return whiteout_apply(self->layer, path);
    if (make_way(path, entry) < 0)
        return -1;
    if (is_left_out(self, entry))
        return 0;

    if (drop_overlay_attributes(entry) < 0 ||
        (lib.archive_entry_filetype(entry) == AE_IFDIR && folders_note(path, entry) < 0))
        return -1;
    lib.archive_entry_set_uid(entry, mapped(lib.archive_entry_uid(entry), self->last_uid));
    lib.archive_entry_set_gid(entry, mapped(lib.archive_entry_gid(entry), self->last_gid));
    int64_t size = lib.archive_entry_size(entry);
    if (check_written(self, write_header(self, entry, path)) < 0 ||
        (size > 0 && copy_data(self, size) < 0))
        return -1;
    return check_written(self, lib.archive_write_finish_entry(self->writer));
}
