#include "exec/platform.h"

#include "exec/fd.h"
#include "linux/launcher.h"
#include "linux/namespaces.h"
#include "linux/process_tree.h"
#include "linux/resolve.h"
#include "linux/spread.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

enum { WIDE_PIPE = 1 << 20, BRIEF_NS = 100 * 1000 };

pid_t platform_fork(char **namespaces) {
    int flags = namespaces ? namespace_flags(namespaces) : 0;
    if (flags <= 0)
        return flags < 0 ? -1 : _Fork();
    return spread_fork_worker((unsigned long)flags | SIGCHLD);
}

void platform_prepare_channel(int channel) {
    spread_name_channel(channel);
}

void platform_await_steps(int channel) {
    spread_await(channel);
}

pid_t platform_spawn(void (*child)(void *), void *argument, bool at_once) {
    return launcher_spawn(child, argument, at_once);
}

void platform_close_from(int first) {
    closefrom(first);
}

int platform_become_supervisor(void) {
    return prctl(PR_SET_DUMPABLE, 0) < 0 ? -1 : prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void platform_signal_descendants(int signal) {
    process_tree_signal(signal, NULL);
}

bool platform_has_orphans(void) {
    return false;
}

ssize_t platform_move_pipe(int from, int to, size_t size) {
    return splice(from, NULL, to, NULL, size, SPLICE_F_NONBLOCK);
}

// A named pipe takes no such flag, nor does any before Linux 6.4.
ssize_t platform_write_pipe(int pipe, const char *bytes, size_t size) {
    ssize_t written = pwritev2(pipe, &(struct iovec){(char *)bytes, size}, 1, -1, RWF_NOWAIT);
    return written < 0 && errno == EOPNOTSUPP ? write(pipe, bytes, size) : written;
}

ssize_t platform_write_socket(int socket, const char *bytes, size_t size) {
    return send(socket, bytes, size, MSG_DONTWAIT);
}

bool platform_widen_pipe(int pipe) {
    return fcntl(pipe, F_SETPIPE_SZ, WIDE_PIPE) >= 0;
}

int platform_poll_briefly(struct pollfd *events, nfds_t count) {
    return ppoll(events, count, &(struct timespec){.tv_nsec = BRIEF_NS}, NULL);
}

bool platform_has_no_links(const char *path) {
    SCOPED_FD int found = resolve_exact(AT_FDCWD, path);
    return found >= 0;
}

int platform_open_terminal_peer(int master) {
    return ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
}
