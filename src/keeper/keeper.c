#include "keeper/keeper.h"

#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/signals.h"
#include "exec/worker.h"
#include "keeper/lock.h"
#include "linux/confine.h"
#include "linux/process_tree.h"
#include "linux/spread.h"
#include "linux/supervisors.h"
#include "net/resolver.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#define KEEPER_NAME "pcsh-keeper"

// As if its first step had failed. Without a word, it would take its command for killed.
static void turn_away(int channel, int error) {
    channel_tell(channel, MESSAGE_FAILED, 1, error);
}

static void stop_listening(int *listener) {
    shutdown(*listener, SHUT_RD);
    for (int channel; (channel = accept4(*listener, NULL, NULL, SOCK_CLOEXEC)) >= 0; close(channel))
        turn_away(channel, ECANCELED);
    fd_close(listener);
}

static void fork_worker(int listener, int signals) {
    SCOPED_FD int channel = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    socklen_t size = sizeof peer;
    // A peer inside the machine has a pid here. It must never get a worker.
    if (channel < 0 || getsockopt(channel, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        peer.pid != 0 || peer.uid != getuid())
        return;
    pid_t worker = supervisors_add(spread_fork_worker_for, channel);
    if (worker < 0) {
        turn_away(channel, errno);
    } else if (worker == 0) {
        close(listener);
        close(signals);
        resolver_leave();
        setsid();
        worker_serve(channel);
    }
}

_Noreturn static void keep(int listener) {
    sigset_t wanted;
    sigemptyset(&wanted);
    sigaddset(&wanted, SIGCHLD);
    sigaddset(&wanted, SIGTERM);
    int signals = signalfd(-1, &wanted, SFD_CLOEXEC);
    while (signals >= 0 && (listener >= 0 || supervisors_remain())) {
        struct pollfd events[] = {
            {listener, POLLIN, 0}, {signals, POLLIN, 0}, {resolver_descriptor(), POLLIN, 0}};
        struct signalfd_siginfo info;
        poll(events, 3, supervisors_sweep());
        if (events[2].revents)
            resolver_serve();
        if (events[0].revents)
            fork_worker(listener, signals);
        if (events[1].revents && read(signals, &info, sizeof info) == sizeof info) {
            if (info.ssi_signo == SIGCHLD) {
                supervisors_reap();
            } else if (info.ssi_code == SI_USER && info.ssi_pid == 0 && listener >= 0) {
                // Only once: many a server gives up its save at a second TERM.
                stop_listening(&listener);
                process_tree_signal(SIGTERM, NULL);
                process_tree_signal(SIGCONT, NULL);
            }
        }
    }
    _exit(0);
}

void keeper_run_if_named(int argc, char **argv) {
    if (argc != 5 || strcmp(argv[0], KEEPER_NAME) != 0 || getpid() != 1)
        return;
    int channel = (int)strtol(argv[1], NULL, 10);
    int listener = (int)strtol(argv[2], NULL, 10);
    fcntl((int)strtol(argv[3], NULL, 10), F_SETFD, FD_CLOEXEC);
    prctl(PR_SET_NAME, KEEPER_NAME);
    signal(SIGCHLD, SIG_DFL);
    signals_prepare_reset();
    if (prctl(PR_SET_DUMPABLE, 0) < 0 || resolver_open_shared() < 0 ||
        confine_bound_capabilities(strtoull(argv[4], NULL, 10)) < 0 ||
        prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) < 0)
        _exit(1);
    channel_tell(channel, MESSAGE_EXITED, 0, 0);
    close(channel);
    keep(listener);
}

static int keep_capabilities_over_exec(void) {
    int count = 0;
    while (count < 63 && prctl(PR_CAPBSET_READ, count) >= 0)
        count++;
    uint64_t all = (UINT64_C(1) << count) - 1;
    if (confine_set_capabilities(all, all) < 0)
        return -1;
    for (int capability = 0; capability < count; capability++)
        if (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, capability, 0, 0) < 0)
            return -1;
    return 0;
}

// keep FOLDER NAME [CAPABILITY]...: listens on that socket, and starts the binary afresh as the
// keeper, which then holds neither Lua's heap nor the user's environment. No command gets other
// capabilities.
static int step_keep(struct worker *worker, char **args) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", args[1]);
    SCOPED_FD int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    if (listener < 0 || chdir(args[0]) < 0 || (unlink(args[1]) < 0 && errno != ENOENT) ||
        bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, SOMAXCONN) < 0 || chdir("/") < 0 || keep_capabilities_over_exec() < 0 ||
        fcntl(worker->channel, F_SETFD, 0) < 0)
        return -1;
    char numbers[4][24];
    const int passed[] = {worker->channel, listener, keeper_lock_descriptor()};
    for (int i = 0; i < 3; i++)
        snprintf(numbers[i], sizeof numbers[i], "%d", passed[i]);
    snprintf(numbers[3], sizeof numbers[3], "%" PRIu64, confine_capability_mask(args + 2));
    char *argv[] = {KEEPER_NAME, numbers[0], numbers[1], numbers[2], numbers[3], NULL};
    return execve("/proc/self/exe", argv, (char *[]){NULL});
}

const struct step keeper_steps[] = {
    {"keep", 2, step_keep},
    {0},
};
