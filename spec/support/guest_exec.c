/* guest-exec VM FOLDER TRAITS ARGV...: what Apple's service does for one process, for the fake in
 * apple/. VM is the first process of a guest's namespaces. TRAITS holds any of t (on a terminal),
 * 1 (as pid 1) and e (the guest ends with it).
 *
 * It leaves its caller at once, since a guest's process is no child of the CLI. Descriptor 3 gets
 * the lines "pid N", "missing" if there is no such program, and "exit STATUS". */
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

enum { REPORT = 3 };

static void must(bool done, const char *step) {
    if (!done) {
        perror(step);
        _exit(99);
    }
}

static int status_of(pid_t child) {
    int status;
    must(waitpid(child, &status, 0) == child, "waitpid");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

static void enter(pid_t vm) {
    int process = (int)syscall(SYS_pidfd_open, vm, 0);
    must(setns(process, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID) == 0, "setns");
    // This is refused for a guest that has the host's network.
    setns(process, CLONE_NEWNET);
    close(process);
}

static _Noreturn void become_guest(const char *folder, bool first, int terminal, char **argv) {
    must(terminal < 0 ? setsid() > 0 : login_tty(terminal) == 0, "setsid");
    must(chdir(folder) == 0, folder);
    if (first) {
        must(unshare(CLONE_NEWPID) == 0, "unshare");
        pid_t child = fork();
        if (child != 0)
            _exit(status_of(child));
    }
    execvp(argv[0], argv);
    dprintf(REPORT, "missing\n");
    _exit(1);
}

static bool copy(int from, int to) {
    char bytes[4096];
    ssize_t size = read(from, bytes, sizeof bytes);
    return size > 0 && write(to, bytes, (size_t)size) == size;
}

// Ends when the terminal's last user has gone.
static void relay(int master) {
    struct pollfd watched[] = {{.fd = 0, .events = POLLIN}, {.fd = master, .events = POLLIN}};
    while (poll(watched, 2, -1) > 0) {
        if (watched[0].revents && !copy(0, master))
            watched[0].fd = -1;
        if (watched[1].revents && !copy(master, 1))
            return;
    }
}

int main(int argc, char **argv) {
    must(argc > 4, "usage: guest-exec VM FOLDER TRAITS ARGV...");
    pid_t vm = (pid_t)strtol(argv[1], NULL, 10);
    const char *traits = argv[3];
    if (fork() != 0)
        return 0;
    setsid();
    fcntl(REPORT, F_SETFD, FD_CLOEXEC);

    int master = -1;
    int terminal = -1;
    struct winsize size = {0};
    ioctl(0, TIOCGWINSZ, &size);
    if (strchr(traits, 't')) {
        must(openpty(&master, &terminal, NULL, NULL, &size) == 0, "openpty");
        fcntl(master, F_SETFD, FD_CLOEXEC);
    }
    enter(vm);
    pid_t child = fork();
    must(child >= 0, "fork");
    if (child == 0)
        become_guest(argv[2], strchr(traits, '1'), terminal, argv + 4);

    signal(SIGPIPE, SIG_IGN);
    dprintf(REPORT, "pid %d\n", child);
    if (master >= 0) {
        close(terminal);
        relay(master);
    }
    int status = status_of(child);
    if (strchr(traits, 'e'))
        kill(vm, SIGKILL);
    dprintf(REPORT, "exit %d\n", status);
    return 0;
}
