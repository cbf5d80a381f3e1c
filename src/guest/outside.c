// Beside QEMU, and as confined as it is. It prints a line once the guest has booted, and at the end
// tells its runs, and stderr, what the console last said.

#include "exec/fd.h"
#include "guest/give_up.h"
#include "guest/hub.h"
#include "guest/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

// QEMU's words name it.
enum { LINE_FD = 3 };

static struct hub hub;
static volatile sig_atomic_t is_told_to_stop;

static struct {
    char line[256], cause[256];
    size_t size;
    bool settled;
} console;

// The first of these is why the VM ended, whatever follows it. Otherwise the last line is.
static bool is_fatal(const char *line) {
    return strstr(line, "Kernel panic") || strstr(line, "pcsh-guest: ");
}

static bool read_console(int from) {
    char bytes[4096];
    ssize_t size = read(from, bytes, sizeof bytes);
    for (ssize_t i = 0; i < size && !console.settled; i++) {
        if (bytes[i] == '\n' && console.size > 0) {
            snprintf(console.cause, sizeof console.cause, "%.*s", (int)console.size, console.line);
            console.settled = is_fatal(console.cause);
            console.size = 0;
        } else if (bytes[i] >= ' ' && bytes[i] <= '~' && console.size < sizeof console.line - 1) {
            console.line[console.size++] = bytes[i];
        }
    }
    return size > 0;
}

// These are meant for one command. On QEMU they would hold, or end, the whole guest.
static void lift_soft_limits(void) {
    static const int kinds[] = {RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NOFILE};
    struct rlimit limit;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (getrlimit(kinds[i], &limit) == 0)
            setrlimit(kinds[i], &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

// The listener's end turns new runs away, and wakes the loop.
static void hear_term(int signal) {
    is_told_to_stop = true;
    shutdown(LISTENER_FD, SHUT_RDWR);
}

static pid_t start_qemu(char **words, int *output) {
    int line[2];
    int pipe[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) < 0 || fd_pipe(pipe) < 0)
        give_up("make a line to the guest");
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // A machine's TERM reaches QEMU too, which would cut the guest's power.
        sigset_t term;
        sigemptyset(&term);
        sigaddset(&term, SIGTERM);
        sigprocmask(SIG_BLOCK, &term, NULL);
        dup2(pipe[1], STDOUT_FILENO);
        dup2(pipe[1], STDERR_FILENO);
        dup2(line[1], LINE_FD);
        close(LISTENER_FD);
        execv(words[0], words);
    }
    if (pid <= 0)
        give_up("start QEMU");
    close(line[1]);
    close(pipe[1]);
    close(GUEST_ROOT_FD);
    hub.line = line[0];
    fd_set_nonblocking(hub.line);
    *output = pipe[0];
    return pid;
}

// Only the child returns. The parent exits when the child says that the guest has booted.
static int go_to_background(void) {
    int news[2];
    char byte;
    pid_t pid = fd_pipe(news) < 0 ? -1 : fork();
    if (pid < 0)
        give_up("fork");
    close(news[pid == 0 ? 0 : 1]);
    if (pid > 0)
        _exit(read(news[0], &byte, 1) == 1 ? 0 : 1);
    return news[1];
}

static void end_boot(int *news, bool is_machine) {
    // What the kernel said on its way up is not why it ends.
    if (!console.settled)
        console.cause[0] = '\0';
    if (is_machine)
        signal(SIGTERM, hear_term);
    if (write(*news, "\n", 1) == 1)
        fd_close(news);
}

static void report_end(void) {
    char text[sizeof console.cause + 8];
    int size = snprintf(text, sizeof text, "lost %s", console.cause);
    for (size_t i = 0; i < hub.count; i++)
        if (fd_set_nonblocking(hub.runs[i].connection) == 0)
            frame_send(hub.runs[i].connection, FRAME_FAILED, ECONNRESET, text, (size_t)size);
    fputs(console.cause, stderr);
}

int outside_main(char **qemu, int detach) {
    int output;
    int news = detach ? go_to_background() : dup(STDOUT_FILENO);
    fcntl(news, F_SETFD, FD_CLOEXEC);
    lift_soft_limits();
    pid_t pid = start_qemu(qemu, &output);
    signal(SIGPIPE, SIG_IGN);
    for (int result = 0; result == 0 && !hub.stopping;) {
        if (is_told_to_stop && !hub.cuts_runs_short) {
            hub.cuts_runs_short = true;
            hub.owed = FRAME_STOP;
        }
        bool accepts = hub.ready && !hub.cuts_runs_short && hub.count < HUB_MAX_RUNS;
        struct pollfd others[] = {{output, POLLIN, 0}, {accepts ? LISTENER_FD : -1, POLLIN, 0}};
        // A guest can have pcsh stop as by Ctrl-Z, and must not outlast its one run by that.
        bool has_its_run = !detach && hub.last_number > 0;
        if (has_its_run && (hub.count == 0 || hub.runs[0].connection < 0))
            break;
        if (has_its_run)
            others[1] = (struct pollfd){hub.runs[0].connection, 0, 0};
        result = hub_turn(&hub, others, -1);
        if ((others[0].revents && !read_console(output)) || (has_its_run && others[1].revents))
            break;
        int connection = others[1].revents ? accept(LISTENER_FD, NULL, NULL) : -1;
        if (connection >= 0)
            hub_add(&hub, connection);
        if (hub.ready && news >= 0)
            end_boot(&news, detach);
    }
    close(LISTENER_FD);
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    while (read_console(output))
        continue;
    report_end();
    return 1;
}
