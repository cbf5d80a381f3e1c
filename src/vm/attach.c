// Whatever a guest sends, it can only write to the command's own streams and choose its end.

#include "exec/fd.h"
#include "vm/request.h"
#include "vm/steps.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LAST_ERRNO = EHWPOISON, SIGNALLED = 128, PATIENCE_MS = 5000 };

struct attachment {
    int connection;
    int terminal; // or -1
    bool has_had_terminal, has_terminal;
    bool is_hung; // whether the guest has left keys untaken for long
    struct request request;
    bool may_read[STREAM_COUNT], is_unread[STREAM_COUNT];
};

static struct frame frame;

static int descriptor_of(const struct attachment *self, int stream) {
    return stream == STREAM_TERMINAL ? self->terminal : stream;
}

// The guest's terminal echoes and edits, so this one must not.
static void take_terminal(struct attachment *self) {
    struct termios raw = self->request.modes;
    cfmakeraw(&raw);
    raw.c_lflag |= self->is_hung ? ISIG : 0;
    self->has_terminal = tcsetattr(self->terminal, TCSANOW, &raw) == 0;
    self->has_had_terminal = true;
}

// Ctrl-C is a key like any other, but for a guest that takes none.
static void set_hung(struct attachment *self, bool is_hung) {
    bool changes = self->is_hung != is_hung;
    self->is_hung = is_hung;
    if (changes && self->has_terminal)
        take_terminal(self);
}

// When pcsh first hands a terminal over, it gives it the user's modes.
static void resume(struct attachment *self) {
    struct termios *modes = &self->request.modes;
    bool foreground = self->terminal >= 0 && tcgetpgrp(self->terminal) == getpgrp();
    bool is_new = foreground && !self->has_had_terminal && tcgetattr(self->terminal, modes) == 0;
    self->has_terminal = false;
    if (foreground)
        take_terminal(self);
    frame_send(self->connection, FRAME_RESUME, foreground, modes, is_new ? sizeof *modes : 0);
}

_Noreturn static void end_as(int status) {
    if (!WIFSIGNALED(status))
        _exit(WEXITSTATUS(status));
    int number = WTERMSIG(status);
    bool stops = number == SIGSTOP || number == SIGTSTP || number == SIGTTIN || number == SIGTTOU;
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    prctl(PR_SET_DUMPABLE, 0);
    signal(SIGPIPE, SIG_DFL);
    if (!stops && sigprocmask(SIG_UNBLOCK, &only, NULL) == 0)
        kill(getpid(), number);
    _exit(SIGNALLED + number);
}

static void pass_signal(struct attachment *self, int signals) {
    struct signalfd_siginfo info;
    struct winsize size;
    if (read(signals, &info, sizeof info) != sizeof info)
        return;
    int number = (int)info.ssi_signo;
    if (number == SIGCONT) {
        resume(self);
    } else if (self->is_hung && (number == SIGINT || number == SIGQUIT)) {
        end_as(number);
    } else if (number != SIGWINCH) {
        bool ends = number != SIGINT || self->terminal < 0;
        frame_send(self->connection, ends ? FRAME_END : FRAME_SIGNAL, number, NULL, 0);
    } else if (ioctl(self->terminal, TIOCGWINSZ, &size) == 0) {
        frame_send(self->connection, FRAME_RESIZE, 0, &size, sizeof size);
    }
}

static void pass_input(struct attachment *self, int stream) {
    ssize_t size = read(descriptor_of(self, stream), frame.payload, sizeof frame.payload);
    if (size < 0 && errno == EAGAIN)
        return;
    self->may_read[stream] = false;
    if (size > 0 || stream == STREAM_IN)
        frame_send(self->connection, FRAME_DATA, stream, frame.payload,
                   size > 0 ? (size_t)size : 0);
}

// A guest that goes on sending was booted by an older pcsh, and only the run's end stops it.
static void close_output(struct attachment *self, int stream) {
    if (self->is_unread[stream])
        end_as(SIGPIPE);
    self->is_unread[stream] = true;
    frame_send(self->connection, FRAME_UNREAD, stream, NULL, 0);
}

// Returns -1 with errno and the worker's detail if the run has failed.
static int take_frame(struct attachment *self, struct worker *worker) {
    if (frame_receive(self->connection, &frame) < 0)
        return -1;
    int value = frame.header.value;
    uint32_t kind = frame.header.kind;
    if (kind == FRAME_DATA && value > STREAM_IN && value < STREAM_COUNT) {
        bool failed =
            fd_write_all(descriptor_of(self, value), frame.payload, frame.header.size) < 0;
        if (failed && errno != EPIPE) {
            snprintf(worker->detail, sizeof worker->detail, "output");
            return -1;
        }
        if (failed)
            close_output(self, value);
        frame_send(self->connection, FRAME_TAKEN, value, NULL, 0);
    } else if (kind == FRAME_TAKEN && (value == STREAM_IN || value == STREAM_TERMINAL)) {
        self->may_read[value] =
            value == STREAM_TERMINAL || self->request.streams[STREAM_IN] == STREAM_IN;
    } else if (kind == FRAME_STOPPED) {
        // So pcsh learns that a command in the background needs the terminal.
        if (self->terminal >= 0)
            kill(getpid(), value == SIGTTIN || value == SIGTTOU ? value : SIGTSTP);
    } else if (kind == FRAME_EXITED) {
        end_as(value);
    } else if (kind == FRAME_CLOSE) {
        // The guest has lost this run's supervisor, and kills its tree.
        end_as(SIGKILL);
    } else if (kind == FRAME_FAILED) {
        snprintf(worker->detail, sizeof worker->detail, "%.*s", (int)frame.header.size,
                 frame.payload);
        errno = value > 0 && value <= LAST_ERRNO ? value : EPROTO;
        return -1;
    } else {
        errno = EPROTO;
        return -1;
    }
    return 0;
}

static int catch_signals(void) {
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGCONT, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
        sigaddset(&set, passed[i]);
    return sigprocmask(SIG_BLOCK, &set, NULL) < 0 ? -1 : signalfd(-1, &set, SFD_CLOEXEC);
}

int vm_attach(struct worker *worker, char **args) {
    enum { SIGNALS, INPUT, KEYS, GUEST, COUNT };
    int signals = catch_signals();
    // That is for whichever process in the guest writes next.
    signal(SIGPIPE, SIG_IGN);
    struct attachment self = {.connection = vm_connect(args[0])};
    self.terminal = request_describe(&self.request);
    self.may_read[STREAM_IN] = self.request.streams[STREAM_IN] == STREAM_IN;
    self.may_read[STREAM_TERMINAL] = true;
    if (self.request.foreground)
        take_terminal(&self);
    if (signals < 0 || self.connection < 0 ||
        request_send(self.connection, &self.request, args + 1) < 0)
        return -1;
    for (;;) {
        bool reads_keys = self.has_terminal && self.may_read[STREAM_TERMINAL];
        struct pollfd events[COUNT] = {
            [SIGNALS] = {signals, POLLIN, 0},
            [INPUT] = {self.may_read[STREAM_IN] ? STDIN_FILENO : -1, POLLIN, 0},
            [KEYS] = {reads_keys ? self.terminal : -1, POLLIN, 0},
            [GUEST] = {self.connection, POLLIN, 0},
        };
        bool awaits_guest = self.has_terminal && !reads_keys && !self.is_hung;
        int count = poll(events, COUNT, awaits_guest ? PATIENCE_MS : -1);
        if (count < 0)
            continue;
        set_hung(&self, count == 0 || (self.is_hung && !events[GUEST].revents));
        if (events[SIGNALS].revents)
            pass_signal(&self, signals);
        if (events[INPUT].revents)
            pass_input(&self, STREAM_IN);
        if (events[KEYS].revents)
            pass_input(&self, STREAM_TERMINAL);
        if (events[GUEST].revents && take_frame(&self, worker) < 0)
            return -1;
    }
}
