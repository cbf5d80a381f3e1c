#include "exec/lock.h"

#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

int lock_try(const char *path, bool shared) {
    SCOPED_FD int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0 && errno == EISDIR)
        file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 || flock(file, (shared ? LOCK_SH : LOCK_EX) | LOCK_NB) < 0)
        return -1;
    // The last holder may have moved or removed it meanwhile, and then this lock guards nothing.
    struct stat held;
    struct stat named;
    if (fstat(file, &held) < 0 || stat(path, &named) < 0 || held.st_ino != named.st_ino) {
        errno = EWOULDBLOCK;
        return -1;
    }
    return fd_take(&file);
}
