#include "bind/patient_io.h"

#include "exec/fd.h"

#include <errno.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#ifdef __APPLE__
typedef int stream_size, stream_result;
enum { WRITE_FAILED = -1 };
#else
typedef size_t stream_size;
typedef ssize_t stream_result;
enum { WRITE_FAILED = 0 };
#endif

// A signal ends the wait, so that it can end a recipe that reads.
static stream_result read_some(void *fd, char *bytes, stream_size room) {
    struct pollfd input = {.fd = *(int *)fd, .events = POLLIN};
    ssize_t size = read(input.fd, bytes, room);
    while (size < 0 && errno == EAGAIN && poll(&input, 1, -1) > 0)
        size = read(input.fd, bytes, room);
    return (stream_result)size;
}

static stream_result write_all(void *fd, const char *bytes, stream_size size) {
    return fd_write_all(*(int *)fd, bytes, size) < 0 ? WRITE_FAILED : (stream_result)size;
}

static FILE *open_patient(int *fd) {
    bool reads = *fd == STDIN_FILENO;
#ifdef __APPLE__
    FILE *stream = funopen(fd, reads ? read_some : NULL, reads ? NULL : write_all, NULL, NULL);
#else
    FILE *stream = fopencookie(fd, reads ? "r" : "w",
                               (cookie_io_functions_t){.read = read_some, .write = write_all});
#endif
    if (stream)
        setvbuf(stream, NULL, *fd == STDERR_FILENO ? _IONBF : isatty(*fd) ? _IOLBF : _IOFBF, 0);
    return stream;
}

int patient_io_install(void) {
    static int fds[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    stdin = open_patient(&fds[0]);
    stdout = open_patient(&fds[1]);
    stderr = open_patient(&fds[2]);
    return stdin && stdout && stderr ? 0 : -1;
}
