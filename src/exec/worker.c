#include "exec/worker.h"

#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/platform.h"
#include "exec/steps.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { WORKER_FAILED = 125, CHANNEL_FD = 3 };

static char *arguments;
static size_t arguments_size;

void worker_note_arguments(int argc, char **argv) {
    arguments = argv[0];
    arguments_size = (size_t)(strchr(argv[argc - 1], '\0') - arguments);
}

static const struct step *find_step(const char *name) {
    for (const struct step *const *table = step_tables; *table; table++)
        for (const struct step *step = *table; step->name; step++)
            if (strcmp(step->name, name) == 0)
                return step;
    return NULL;
}

// Splits off the next step's words, and returns how many there are.
static int next_words(char **cursor, const char *end, char ***words) {
    long count = strtol(*cursor, NULL, 10);
    if (count < 1 || count > end - *cursor || !(*words = calloc((size_t)count + 1, sizeof **words)))
        return 0;
    *cursor += strlen(*cursor) + 1;
    for (long i = 0; i < count; i++) {
        if (*cursor >= end)
            return 0;
        (*words)[i] = *cursor;
        *cursor += strlen(*cursor) + 1;
    }
    return (int)count;
}

static int run_step(struct worker *worker, char **words, int count) {
    bool optional = count > 0 && words[0][0] == '?';
    const struct step *step = count > 0 ? find_step(words[0] + optional) : NULL;
    if (!step || count - 1 < step->min_args) {
        errno = EPROTO;
        return -1;
    }
    worker->detail[0] = '\0';
    int result = step->run(worker, words + 1);
    // Going on would leave a machine with parts missing, also once there is room again.
    bool disk_full = errno == ENOSPC || errno == EDQUOT;
    return result < 0 && (!optional || disk_full) ? -1 : 0;
}

// Nothing here is freed: steps keep their arguments for as long as the process lasts.
// NOLINTBEGIN(clang-analyzer-unix.Malloc)
int worker_run_rest(struct worker *worker) {
    while (worker->cursor < worker->end) {
        char **words = NULL;
        int count = next_words(&worker->cursor, worker->end, &words);
        worker->steps_run++;
        if (run_step(worker, words, count) < 0)
            return -1;
    }
    return 0;
}

int worker_split(struct worker *worker, long count, struct worker *other) {
    *other = *worker;
    for (; count > 0; count--) {
        char **words = NULL;
        bool is_whole = next_words(&worker->cursor, worker->end, &words) > 0;
        free(words);
        if (!is_whole)
            return -1;
        worker->steps_run++;
    }
    other->end = worker->cursor;
    return 0;
}
// NOLINTEND(clang-analyzer-unix.Malloc)

int worker_run_steps(struct worker *worker, struct message *batch) {
    worker->cursor = batch->payload;
    worker->end = batch->payload + batch->header.size;
    batch->payload = NULL;
    return worker_run_rest(worker);
}

_Noreturn void worker_fail(struct worker *worker) {
    struct message report = {
        .header = {MESSAGE_FAILED, worker->steps_run, errno, (uint32_t)strlen(worker->detail)},
        .payload = worker->detail,
    };
    channel_send(worker->channel, &report);
    _exit(WORKER_FAILED);
}

_Noreturn void worker_finish(struct worker *worker) {
    errno = worker_run_rest(worker) < 0 ? errno : EPROTO;
    worker_fail(worker);
}

static bool receive_steps(struct worker *worker, struct message *batch) {
    platform_await_steps(worker->channel);
    while (channel_receive(worker->channel, batch) == 0) {
        if (batch->header.kind != MESSAGE_MODES || batch->header.size != sizeof *worker->modes)
            return batch->header.kind == MESSAGE_STEPS;
        worker->modes = (const struct termios *)batch->payload;
    }
    return false;
}

_Noreturn void worker_serve(int channel) {
    struct worker worker = {.channel = channel, .streams = {-1, -1, -1}, .lease = -1};
    struct message batch;
    umask(0);
    while (receive_steps(&worker, &batch)) {
        memcpy(worker.streams, batch.fds, sizeof(int) * (size_t)batch.fd_count);
        worker.foreground = batch.header.value;
        if (worker_run_steps(&worker, &batch) < 0)
            worker_fail(&worker);
    }
    _exit(WORKER_FAILED);
}

// Lets go of all that the fork brought along from pcsh.
static void detach(int channel) {
    if (setsid() < 0 || dup2(channel, CHANNEL_FD) < 0 || fcntl(CHANNEL_FD, F_SETFD, FD_CLOEXEC) < 0)
        _exit(WORKER_FAILED);
    // First, so that there is a descriptor to spare.
    platform_close_from(CHANNEL_FD + 1);
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = 0; fd < CHANNEL_FD; fd++)
        if (dup2(nothing, fd) < 0)
            _exit(WORKER_FAILED);
    fd_close(&nothing);
    // `ps` inside would show the options, and `pkill -f` would match the command's words.
    if (arguments)
        strncpy(arguments, "pcsh", arguments_size);
}

pid_t worker_fork(char **namespaces, int *channel) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) < 0)
        return -1;
    SCOPED_FD int ours = ends[0];
    SCOPED_FD int theirs = ends[1];
    fcntl(ours, F_SETFD, FD_CLOEXEC);

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = platform_fork(namespaces);
    if (pid == 0) {
        detach(theirs);
        worker_serve(CHANNEL_FD);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (pid > 0)
        *channel = fd_take(&ours);
    return pid;
}

int worker_connect(const char *folder, const char *name) {
    SCOPED_FD int channel = socket(AF_UNIX, SOCK_STREAM, 0);
    SCOPED_FD int parent = -1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t room = sizeof address.sun_path;
    if (channel < 0)
        return -1;
    fcntl(channel, F_SETFD, FD_CLOEXEC);
    // A socket's path is short, and a home folder's need not be.
    if ((size_t)snprintf(address.sun_path, room, "%s/%s", folder, name) >= room) {
        if ((parent = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
            return -1;
        snprintf(address.sun_path, room, "/proc/self/fd/%d/%s", parent, name);
    }
    platform_prepare_channel(channel);
    if (connect(channel, (struct sockaddr *)&address, sizeof address) < 0)
        return -1;
    return fd_take(&channel);
}
