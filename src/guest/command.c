// A request's words are UID GID UMASK FOLDER, the environment, an empty word, the programs to try
// first, another empty word, and the command.

#include "guest/command.h"

#include "exec/fd.h"
#include "exec/program.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pty.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { UID, GID, UMASK, FOLDER, ENVIRONMENT };

static int reports = -1;

_Noreturn static void fail(const char *what) {
    frame_send(reports, FRAME_FAILED, errno, what, strlen(what));
    _exit(1);
}

// It lasts as long as the process.
// NOLINTBEGIN(clang-analyzer-unix.Malloc)
static char **receive(struct request *request) {
    static struct frame piece;
    char *text = NULL;
    size_t size = 0;
    do {
        if (frame_receive(reports, &piece) < 0 || piece.header.size == 0 ||
            !(text = realloc(text, size + piece.header.size)))
            fail("start");
        memcpy(text + size, piece.payload, piece.header.size);
        size += piece.header.size;
    } while (!piece.header.value && frame_send(reports, FRAME_TAKEN, 0, NULL, 0) == 0);
    memcpy(request, text, sizeof *request);
    char **words = calloc(size, sizeof *words);
    if (!words)
        fail("start");
    char **next = words;
    for (char *word = text + sizeof *request; word < text + size; word += strlen(word) + 1)
        *next++ = word;
    if (!words[UID] || !words[GID] || !words[UMASK] || !words[FOLDER])
        fail("start");
    return words;
}

// Ends a list at its empty word, and returns what follows.
static char **cut(char **words) {
    while (*words && **words)
        words++;
    *words = NULL;
    return words + 1;
}

static void open_streams(struct request *request, uid_t owner, int *ours, int *theirs) {
    for (int i = 0; i < 3; i++) {
        int stream = request->streams[i];
        int ends[2];
        if (ours[stream] >= 0)
            continue;
        if (stream == STREAM_TERMINAL
                ? openpty(&ends[0], &ends[1], NULL, &request->modes, &request->size) < 0 ||
                      ioctl(ends[1], TIOCSCTTY, 0) < 0
                : fd_pipe(ends) < 0)
            fail("start");
        ours[stream] = ends[stream == STREAM_IN];
        theirs[stream] = ends[stream != STREAM_IN];
        // Or the command could not open /dev/stdout.
        if (fchown(theirs[stream], owner, (gid_t)-1) < 0 || fd_set_nonblocking(ours[stream]) < 0)
            fail("start");
    }
}

_Noreturn static void become(const struct request *request, char **words, const int *streams) {
    setpgid(0, 0);
    if (request->foreground)
        tcsetpgrp(streams[STREAM_TERMINAL], getpid());
    for (int i = 0; i < 3; i++)
        dup2(streams[request->streams[i]], i);
    close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (setgid((gid_t)strtoul(words[GID], NULL, 10)) < 0 ||
        setuid((uid_t)strtoul(words[UID], NULL, 10)) < 0)
        fail("start");
    umask((mode_t)strtoul(words[UMASK], NULL, 10));
    if (chdir(words[FOLDER]) < 0)
        fail("chdir");
    environ = words + ENVIRONMENT;
    char **preferred = cut(environ);
    char **argv = cut(preferred);
    for (; *preferred; preferred++)
        execlp(*preferred, *preferred, (char *)NULL);
    execvp(argv[0], argv);
    fail(program_lacks_interpreter(argv[0]) ? "interpreter" : "exec");
}

// The guest's clock starts up to a second late, and stands still while the host sleeps.
static void catch_up(const struct timespec *host) {
    struct timespec own;
    clock_gettime(CLOCK_REALTIME, &own);
    if (own.tv_sec < host->tv_sec || (own.tv_sec == host->tv_sec && own.tv_nsec < host->tv_nsec))
        clock_settime(CLOCK_REALTIME, host);
}

struct command command_start(int connection) {
    struct command command = {.streams = {-1, -1, -1, -1}};
    int theirs[STREAM_COUNT] = {-1, -1, -1, -1};
    struct request request;
    reports = connection;
    char **words = receive(&request);
    catch_up(&request.now);
    open_streams(&request, (uid_t)strtoul(words[UID], NULL, 10), command.streams, theirs);
    if ((command.pid = fork()) < 0)
        fail("start");
    if (command.pid == 0)
        become(&request, words, theirs);
    setpgid(command.pid, command.pid);
    // The terminal stays open here, or its master would fail whenever the command had closed it.
    for (int stream = 0; stream < STREAM_TERMINAL; stream++)
        fd_close(&theirs[stream]);
    return command;
}
// NOLINTEND(clang-analyzer-unix.Malloc)
