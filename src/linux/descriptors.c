#include "linux/descriptors.h"

#include "exec/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

struct descriptor_name descriptor_name(int fd) {
    struct descriptor_name name;
    snprintf(name.text, sizeof name.text, "/proc/self/fd/%d", fd);
    return name;
}

int descriptor_path(int fd, char *path, size_t room) {
    ssize_t size = readlink(descriptor_name(fd).text, path, room);
    if (size == (ssize_t)room)
        errno = ENAMETOOLONG;
    if (size < 0 || size == (ssize_t)room)
        return -1;
    path[size] = '\0';
    return 0;
}

struct sockaddr_un descriptor_socket_in(int folder, const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%.32s/%.64s", descriptor_name(folder).text,
             name);
    return address;
}

int descriptor_listen_in(int folder, const char *name, int type) {
    struct sockaddr_un address = descriptor_socket_in(folder, name);
    SCOPED_FD int listener = folder < 0 ? -1 : socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
    if (listener < 0 || (unlinkat(folder, name, 0) < 0 && errno != ENOENT) ||
        bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0)
        return -1;
    return fd_take(&listener);
}

bool descriptor_same_file(int one, int other) {
    struct stat info[2];
    return fstat(one, &info[0]) == 0 && fstat(other, &info[1]) == 0 &&
           info[0].st_dev == info[1].st_dev && info[0].st_ino == info[1].st_ino;
}

bool descriptor_same_mount(int one, int other) {
    struct statx info[2];
    return statx(one, "", AT_EMPTY_PATH, STATX_MNT_ID, &info[0]) == 0 &&
           statx(other, "", AT_EMPTY_PATH, STATX_MNT_ID, &info[1]) == 0 &&
           info[0].stx_mnt_id == info[1].stx_mnt_id;
}

// Only a lease tells, and NFS refuses most.
bool descriptor_has_writer(int file) {
    struct statfs system;
    if (fstatfs(file, &system) == 0 && system.f_type == NFS_SUPER_MAGIC)
        return false;
    bool has_writer = fcntl(file, F_SETLEASE, F_RDLCK) < 0 && errno == EAGAIN;
    fcntl(file, F_SETLEASE, F_UNLCK);
    return has_writer;
}

int descriptor_copy(int to, int from, off_t size) {
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0 || errno != ENXIO;) {
        off_t end = at < 0 ? -1 : lseek(from, at, SEEK_HOLE);
        if (at >= size)
            break;
        if (end < 0 || lseek(to, at, SEEK_SET) < 0 ||
            sendfile(to, from, &at, (size_t)((end < size ? end : size) - at)) <= 0)
            return -1;
    }
    return ftruncate(to, size);
}
