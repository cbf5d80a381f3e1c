#include "image/folders.h"

#include "exec/fd.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <sys/stat.h>

struct folder {
    STAILQ_ENTRY(folder) list;
    struct timespec time;
    mode_t mode;
    char path[];
};

static STAILQ_HEAD(, folder) noted = STAILQ_HEAD_INITIALIZER(noted);

int folders_note(const char *path, struct archive_entry *entry) {
    size_t size = strlen(path) + 1;
    struct folder *folder = malloc(sizeof *folder + size);
    if (!folder)
        return -1;
    folder->time.tv_sec = lib.archive_entry_mtime(entry);
    folder->time.tv_nsec = lib.archive_entry_mtime_nsec(entry);
    folder->mode = lib.archive_entry_perm(entry);
    memcpy(folder->path, path, size);
    STAILQ_INSERT_TAIL(&noted, folder, list);
    return 0;
}

void folders_finish(void) {
    for (const struct folder *folder = STAILQ_FIRST(&noted); folder;
         folder = STAILQ_NEXT(folder, list)) {
        // A later entry may have put something else there.
        SCOPED_FD int found = open(folder->path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        if (found >= 0) {
            fchmod(found, folder->mode);
            futimens(found, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, folder->time});
        }
    }
}
