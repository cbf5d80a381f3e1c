#include "image/quota.h"

#include <errno.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

// Each folder's name is kept in memory until the end, so a long one counts as several.
enum { NAME_BYTES_PER_ENTRY = 256 };

// nftw gives its callback no context.
static struct walk {
    int64_t bytes, entries;
    void (*on_progress)(void *);
    void *context;
} walk;

// The folders above an entry are made even if the archive doesn't list them.
static int64_t count_missing_folders(const char *name) {
    char path[PATH_MAX];
    struct stat info;
    int64_t count = 0;
    snprintf(path, sizeof path, "%s", name ? name : "");
    for (char *slash; (slash = strrchr(path, '/')) && slash != path;) {
        bool ends_here = !slash[1];
        *slash = '\0';
        if (!ends_here && lstat(path, &info) == 0)
            break;
        count += !ends_here;
    }
    return count;
}

void quota_count_entry(struct quota *quota, struct archive_entry *entry) {
    const char *name = lib.archive_entry_pathname(entry);
    quota->entries += 1 + count_missing_folders(name);
    if (name && lib.archive_entry_filetype(entry) == AE_IFDIR)
        quota->entries += (int64_t)strlen(name) / NAME_BYTES_PER_ENTRY;
    int64_t size = lib.archive_entry_size(entry);
    if (size < 0 || __builtin_add_overflow(quota->bytes, size, &quota->bytes))
        quota->bytes = INT64_MAX;
}

void quota_count_link(struct quota *quota, struct archive_entry *entry) {
    const char *original = lib.archive_entry_hardlink(entry);
    struct stat info;
    // A fresh copy has just these two names.
    if (original && lstat(original, &info) == 0 && info.st_nlink == 2)
        quota->linked_bytes += info.st_size;
}

static int count_file(const char *path, const struct stat *info, int kind, struct FTW *place) {
    walk.entries += place->level > 0;
    walk.on_progress(walk.context);
    if (kind == FTW_F && S_ISREG(info->st_mode))
        walk.bytes += info->st_size / (int64_t)info->st_nlink;
    return 0;
}

int quota_count_stored(struct quota *quota, void (*on_progress)(void *), void *context) {
    enum { OPEN_FOLDERS = 16 };
    walk = (struct walk){.on_progress = on_progress, .context = context};
    if (nftw(".", count_file, OPEN_FOLDERS, FTW_PHYS) < 0)
        return -1;
    quota->bytes = quota->bytes > walk.bytes ? quota->bytes : walk.bytes;
    quota->entries = quota->entries > walk.entries ? quota->entries : walk.entries;
    return 0;
}

int quota_check(const struct quota *quota) {
    bool is_too_large = quota->bytes > quota->max_bytes || quota->linked_bytes > quota->max_bytes;
    errno = quota->entries > quota->max_entries ? EOVERFLOW : is_too_large ? ERANGE : 0;
    return errno ? -1 : 0;
}
