/* on-pty ARGV...: runs a command on a new 80x24 terminal, as a terminal emulator would.
 *
 * Our stdin is the keyboard and our stdout the screen. The terminal's path goes to stderr, so
 * that a spec can resize it and read its modes with stty. The exit status is the command's. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

static _Noreturn void die(const char *step) {
    perror(step);
    _exit(99);
}

/* Copies what one read gives. False when there was nothing. */
static bool copy(int from, int to) {
    char buffer[65536];
    ssize_t size = read(from, buffer, sizeof buffer);
    for (ssize_t done = 0; done < size;) {
        ssize_t written = write(to, buffer + done, (size_t)(size - done));
        if (written >= 0)
            done += written;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = to, .events = POLLOUT}, 1, -1);
        else
            die("write");
    }
    return size > 0;
}

static void relay_until_exit(int master, int pidfd) {
    enum { KEYS, SCREEN, EXIT, COUNT };
    struct pollfd watched[COUNT] = {
        [KEYS] = {.fd = STDIN_FILENO, .events = POLLIN},
        [SCREEN] = {.fd = master, .events = POLLIN},
        [EXIT] = {.fd = pidfd, .events = POLLIN},
    };
    while (!watched[EXIT].revents) {
        if (poll(watched, COUNT, -1) < 0)
            die("poll");
        if (watched[KEYS].revents && !copy(STDIN_FILENO, master))
            watched[KEYS].fd = -1;
        if (watched[SCREEN].revents)
            copy(master, STDOUT_FILENO);
    }
    while (copy(master, STDOUT_FILENO))
        continue;
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs("usage: on-pty ARGV...\n", stderr);
        return 99;
    }
    int master;
    int slave;
    if (openpty(&master, &slave, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 80}) < 0)
        die("openpty");
    fprintf(stderr, "%s\n", ttyname(slave));

    pid_t child = fork();
    if (child < 0)
        die("fork");
    if (child == 0) {
        close(master);
        if (login_tty(slave) < 0)
            die("login_tty");
        execvp(argv[1], argv + 1);
        die(argv[1]);
    }

    int pidfd = (int)syscall(SYS_pidfd_open, child, 0);
    if (pidfd < 0 || fcntl(master, F_SETFL, O_NONBLOCK) < 0)
        die("watching the command");
    relay_until_exit(master, pidfd);

    int status;
    if (waitpid(child, &status, 0) < 0)
        die("waitpid");
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
