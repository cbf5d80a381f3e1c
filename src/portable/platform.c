// The executor's needs, met with POSIX alone. This is what macOS runs. It has no sandbox steps.

#include "exec/platform.h"

#include "portable/process_tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

// libuv registers no fork handler on macOS. On Linux it does, and _Fork skips it.
pid_t platform_fork(char **namespaces) {
    if (namespaces && namespaces[0]) {
        errno = ENOSYS;
        return -1;
    }
#ifdef __APPLE__
    return fork();
#else
    return _Fork();
#endif
}

pid_t platform_spawn(void (*child)(void *), void *argument, bool at_once) {
    pid_t pid = platform_fork(NULL);
    if (pid == 0)
        child(argument);
    return pid;
}

void platform_close_from(int first) {
    DIR *open_files = opendir("/dev/fd");
    if (!open_files)
        return;
    int last = 0;
    for (struct dirent *entry; (entry = readdir(open_files));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        last = fd > last ? fd : last;
    }
    closedir(open_files);
    for (int fd = first; fd <= last; fd++)
        close(fd);
}

int platform_become_supervisor(void) {
    return 0;
}

void platform_signal_descendants(int signal) {
    process_tree_signal(signal);
}

bool platform_has_orphans(void) {
    return process_tree_signal(0) > 0;
}

// The caller has polled, and a pipe that polls as writable takes PIPE_BUF bytes without blocking.
ssize_t platform_move_pipe(int from, int to, size_t size) {
    char bytes[PIPE_BUF];
    ssize_t got = read(from, bytes, size < sizeof bytes ? size : sizeof bytes);
    return got > 0 ? write(to, bytes, (size_t)got) : got;
}

ssize_t platform_write_pipe(int pipe, const char *bytes, size_t size) {
    return write(pipe, bytes, size);
}

// macOS waits for room in spite of MSG_DONTWAIT.
ssize_t platform_write_socket(int socket, const char *bytes, size_t size) {
    return write(socket, bytes, size < PIPE_BUF ? size : PIPE_BUF);
}

void platform_prepare_channel(int channel) {
}

void platform_await_steps(int channel) {
}

bool platform_widen_pipe(int pipe) {
    return false;
}

int platform_poll_briefly(struct pollfd *events, nfds_t count) {
    return poll(events, count, 0);
}

bool platform_has_no_links(const char *path) {
    return false;
}

int platform_open_terminal_peer(int master) {
    const char *name = ptsname(master);
    return name ? open(name, O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
}
