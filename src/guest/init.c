// The guest's first process. If it exits the kernel panics, and QEMU ends.

#include "exec/fd.h"
#include "guest/give_up.h"
#include "guest/hub.h"
#include "guest/program.h"
#include "guest/wind_down.h"
#include "linux/supervisors.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// Nothing but mapped pages is cached, so each side sees the other's writes at once. From Linux 6.4
// on that takes `directio` too, which older kernels pass over.
#define SHARE_OPTIONS "trans=virtio,version=9p2000.L,cache=mmap,directio,msize=512000"

enum { RETRY_US = 2000, LOOK_AGAIN_MS = 100 };

// The kernel's own limits are too low for a build or a server.
static const struct rlimit open_files = {.rlim_cur = 65536, .rlim_max = 524288};

static const struct {
    const char *type, *target, *options;
} mounts[] = {
    {"proc", "/proc", NULL},
    {"sysfs", "/sys", NULL},
    {"devtmpfs", "/dev", NULL},
    {"devpts", "/dev/pts", "ptmxmode=0666,mode=0620"},
    {"tmpfs", "/dev/shm", "mode=1777"},
};

static const char *const links[][2] = {
    {"/proc/self/fd", "/dev/fd"},
    {"/proc/self/fd/0", "/dev/stdin"},
    {"/proc/self/fd/1", "/dev/stdout"},
    {"/proc/self/fd/2", "/dev/stderr"},
};

static struct hub hub;

// They are named in the order in which they need each other.
static void load_modules(void) {
    glob_t found = {0};
    glob("/*.ko", 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        SCOPED_FD int module = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
        if (syscall(SYS_finit_module, module, "", 0) < 0 && errno != EEXIST)
            give_up("load the kernel's modules");
    }
    globfree(&found);
}

static void enter_root(void) {
    mkdir("/share", 0755);
    if (mount("root", "/share", "9p", 0, SHARE_OPTIONS) < 0 || chdir("/share") < 0 ||
        mount(".", "/", NULL, MS_MOVE, NULL) < 0 || chroot(".") < 0)
        give_up("mount the root over 9p");
    for (size_t i = 0; i < sizeof mounts / sizeof *mounts; i++) {
        mkdir(mounts[i].target, 0755);
        if (mount(mounts[i].type, mounts[i].target, mounts[i].type, MS_NOSUID, mounts[i].options))
            give_up("mount the kernel's file systems");
    }
    for (size_t i = 0; i < sizeof links / sizeof *links; i++)
        if (symlink(links[i][0], links[i][1]) < 0)
            give_up("make the links in /dev");
}

// The port appears a moment after its driver, and is hung up until QEMU has answered.
static int open_line(void) {
    glob_t found;
    while (glob("/dev/vport*p1", 0, NULL, &found) != 0)
        usleep(RETRY_US);
    struct pollfd port = {open(found.gl_pathv[0], O_RDWR | O_NONBLOCK | O_CLOEXEC), POLLOUT, 0};
    globfree(&found);
    if (port.fd < 0)
        give_up("open the line to pcsh");
    while (poll(&port, 1, -1) < 0 || port.revents & POLLHUP)
        usleep(RETRY_US);
    return port.fd;
}

static pid_t fork_supervisor(int connection) {
    enum { CONNECTION_FD = 3 };
    pid_t pid = fork();
    if (pid != 0)
        return pid;
    dup3(connection, CONNECTION_FD, O_CLOEXEC);
    closefrom(CONNECTION_FD + 1);
    run_serve(CONNECTION_FD);
}

static int start_run(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;
    if (supervisors_add(fork_supervisor, ends[1]) < 0)
        frame_send(ends[1], FRAME_FAILED, errno, "start", strlen("start"));
    close(ends[1]);
    return ends[0];
}

static void take_turn(int signals, int timeout_ms) {
    struct pollfd others[] = {{signals, POLLIN, 0}, {.fd = -1}};
    struct signalfd_siginfo ignored;
    if (signals < 0 || hub_turn(&hub, others, timeout_ms) < 0)
        give_up("hear from pcsh");
    if (others[0].revents && read(signals, &ignored, sizeof ignored) > 0)
        supervisors_reap();
}

_Noreturn static void serve(void) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child, NULL);
    int signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    while (!hub.stopping)
        take_turn(signals, supervisors_sweep());
    wind_down_begin();
    while ((supervisors_remain() || hub.count > 0) && !wind_down_is_in_vain())
        take_turn(signals, LOOK_AGAIN_MS);
    sync();
    hub.owed = FRAME_STOP;
    for (;;)
        take_turn(signals, -1);
}

_Noreturn void init_main(void) {
    const char *name = getenv("pcsh_name");
    load_modules();
    enter_root();
    if (name && sethostname(name, strlen(name)) < 0)
        give_up("set the host name");
    if (setrlimit(RLIMIT_NOFILE, &open_files) < 0)
        give_up("raise the limit on open files");
    network_set_up();
    hub.line = open_line();
    hub.on_open = start_run;
    hub.owed = FRAME_READY;
    serve();
}
