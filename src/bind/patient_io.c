#include "bind/patient_io.h"

#include "bind/watchdog.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __APPLE__
typedef int stream_size, stream_result;
#else
typedef size_t stream_size;
typedef ssize_t stream_result;
#endif

// As in a call that blocks, only a signal that is to stop a recipe ends the wait.
static bool await(int fd, short event) {
    if (errno != EAGAIN)
        return false;
    return poll(&(struct pollfd){.fd = fd, .events = event}, 1, -1) > 0 ||
           (errno == EINTR && !watchdog_is_stopping());
}

static stream_result read_some(void *fd, char *bytes, stream_size room) {
    ssize_t size;
    do
        size = read(*(int *)fd, bytes, room);
    while (size < 0 && await(*(int *)fd, POLLIN));
    return (stream_result)size;
}

static stream_result write_all(void *fd, const char *bytes, stream_size size) {
    stream_size done = 0;
    while (done < size) {
        ssize_t written = write(*(int *)fd, bytes + done, size - done);
        if (written >= 0)
            done += (stream_size)written;
        else if (!await(*(int *)fd, POLLOUT))
            break;
    }
    return (stream_result)done;
}

#ifdef __APPLE__
static fpos_t seek(void *fd, fpos_t offset, int whence) {
    return lseek(*(int *)fd, offset, whence);
}

static FILE *open_patient(int *fd, bool reads) {
    return funopen(fd, reads ? read_some : NULL, reads ? NULL : write_all, seek, NULL);
}
#else
static int seek(void *fd, off64_t *offset, int whence) {
    *offset = lseek(*(int *)fd, *offset, whence);
    return *offset < 0 ? -1 : 0;
}

static FILE *open_patient(int *fd, bool reads) {
    cookie_io_functions_t functions = {.read = read_some, .write = write_all, .seek = seek};
    return fopencookie(fd, reads ? "r" : "w", functions);
}
#endif

int patient_io_take_over(int fd) {
    static int fds[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    FILE **streams[] = {&stdin, &stdout, &stderr};
    FILE *stream = open_patient(&fds[fd], fd == STDIN_FILENO);
    if (!stream)
        return -1;
    *streams[fd] = stream;
    return setvbuf(stream, NULL, fd == STDERR_FILENO ? _IONBF : isatty(fd) ? _IOLBF : _IOFBF, 0);
}
