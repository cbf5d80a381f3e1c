// Supervises one command in the guest. It adopts the command's orphans, so that it can end them
// all, and no other run's.

#include "exec/clock.h"
#include "exec/fd.h"
#include "exec/foreground.h"
#include "guest/command.h"
#include "guest/program.h"
#include "linux/process_tree.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LAST_OUTPUT = 128 * 1024, LOOK_AGAIN_MS = 10 };

// For the children that a command leaves, such as a script's `tee`. An emulated guest is slow.
enum { GRACE_MS = 500 };

static struct command command;
static int connection; // -1 once pcsh has the status, or has gone
static int status;
static bool exited, ending, childless;
static int64_t exited_at;

static struct flow {
    struct frame input; // that the command has yet to take
    size_t written;
    bool has_input, awaits_taken;
    size_t after_exit;
} flows[STREAM_COUNT];

static bool is_in_grace(void) {
    bool may_write = false;
    for (int stream = STREAM_OUT; stream < STREAM_COUNT; stream++)
        may_write |= command.streams[stream] >= 0;
    return exited && may_write && connection >= 0 && !childless && !ending &&
           now_ms() - exited_at < GRACE_MS;
}

// Children that have been told to end may have more to say than a pipe holds.
static bool is_clearing(void) {
    return ending && !childless;
}

static void write_input(int stream) {
    struct flow *flow = &flows[stream];
    size_t left = flow->input.header.size - flow->written;
    ssize_t size = write(command.streams[stream], flow->input.payload + flow->written, left);
    flow->written += size > 0 ? (size_t)size : 0;
    flow->has_input = size < 0 ? errno == EAGAIN : (size_t)size < left;
    if (!flow->has_input && size > 0)
        frame_send(connection, FRAME_TAKEN, stream, NULL, 0);
    else if (!flow->has_input && stream == STREAM_IN)
        fd_close(&command.streams[stream]);
}

// Returns whether there was any.
static bool read_output(int stream) {
    static char bytes[FRAME_MAX_PAYLOAD];
    ssize_t size = read(command.streams[stream], bytes, sizeof bytes);
    if (size == 0 || (size < 0 && errno != EAGAIN))
        fd_close(&command.streams[stream]);
    if (size > 0 && connection >= 0) {
        flows[stream].awaits_taken = true;
        flows[stream].after_exit += exited && !is_in_grace() && !is_clearing() ? (size_t)size : 0;
        frame_send(connection, FRAME_DATA, stream, bytes, (size_t)size);
    }
    return size > 0;
}

static void resume(const struct frame *order) {
    int terminal = command.streams[STREAM_TERMINAL];
    struct termios modes;
    if (order->header.size == sizeof modes)
        tcsetattr(terminal, TCSANOW, memcpy(&modes, order->payload, sizeof modes));
    foreground_resume(terminal, command.pid, order->header.value);
}

static void resize(const struct frame *frame) {
    int terminal = command.streams[STREAM_TERMINAL];
    // The kernel tells only the terminal's foreground.
    if (ioctl(terminal, TIOCSWINSZ, frame->payload) == 0 && !exited &&
        tcgetpgrp(terminal) == getpgrp())
        kill(-command.pid, SIGWINCH);
}

static void obey(void) {
    static struct frame frame;
    if (frame_receive(connection, &frame) < 0) {
        fd_close(&connection);
        ending = true;
        return;
    }
    int value = frame.header.value;
    if (frame.header.kind == FRAME_DATA) {
        memcpy(&flows[value].input, &frame, sizeof frame.header + frame.header.size);
        flows[value].written = 0;
        write_input(value);
    } else if (frame.header.kind == FRAME_TAKEN) {
        flows[value].awaits_taken = false;
    } else if (frame.header.kind == FRAME_UNREAD) {
        fd_close(&command.streams[value]);
    } else if (frame.header.kind == FRAME_SIGNAL && !exited) {
        foreground_signal(command.streams[STREAM_TERMINAL], command.pid, value);
    } else if (frame.header.kind == FRAME_RESUME && !exited) {
        resume(&frame);
    } else if (frame.header.kind == FRAME_END) {
        ending = true;
        process_tree_signal(value, NULL);
        process_tree_signal(SIGCONT, NULL);
        // If the signal is ignored, the next thing may be the guest's end.
        sync();
    } else if (frame.header.kind == FRAME_RESIZE) {
        resize(&frame);
    }
}

static void reap(int signals) {
    struct signalfd_siginfo ignored;
    (void)!read(signals, &ignored, sizeof ignored);
    int news;
    pid_t pid;
    while ((pid = waitpid(-1, &news, WNOHANG | WUNTRACED)) > 0) {
        if (pid != command.pid || exited)
            continue;
        exited = !WIFSTOPPED(news);
        exited_at = now_ms();
        status = news;
        if (!exited)
            frame_send(connection, FRAME_STOPPED, WSTOPSIG(news), NULL, 0);
    }
    childless = pid < 0;
}

static long memory_kills(void) {
    static const char name[] = "\noom_kill ";
    static char text[8192];
    SCOPED_FD int file = open("/proc/vmstat", O_RDONLY | O_CLOEXEC);
    ssize_t size = read(file, text, sizeof text);
    const char *line = size > 0 ? memmem(text, (size_t)size, name, strlen(name)) : NULL;
    return line ? strtol(line + strlen(name), NULL, 10) : 0;
}

// Once the command has exited, more than a pipe holds comes from its background children. The
// command may have widened the pipe.
static size_t last_output(int stream) {
    int capacity = fcntl(command.streams[stream], F_GETPIPE_SZ);
    return capacity > LAST_OUTPUT ? (size_t)capacity : LAST_OUTPUT;
}

static void report_once_flushed(long kills_before) {
    bool flushed = true;
    for (int stream = STREAM_OUT; stream < STREAM_COUNT; stream++) {
        const struct flow *flow = &flows[stream];
        if (command.streams[stream] >= 0 && flow->after_exit < last_output(stream) &&
            (flow->awaits_taken || read_output(stream)))
            flushed = false;
    }
    if (flushed) {
        // An ephemeral guest ends with this, and a child may have stored to a mapped file.
        if (!childless)
            sync();
        char words[32];
        snprintf(words, sizeof words, "memory %d", status);
        if (memory_kills() > kills_before)
            frame_send(connection, FRAME_FAILED, ENOMEM, words, strlen(words));
        else
            frame_send(connection, FRAME_EXITED, status, NULL, 0);
        fd_close(&connection);
        fd_close(&command.streams[STREAM_IN]);
    }
}

static struct pollfd interest(int stream, bool is_running) {
    const struct flow *flow = &flows[stream];
    bool reads = stream != STREAM_IN && (connection < 0 || (!flow->awaits_taken && is_running));
    short events = (short)((reads ? POLLIN : 0) | (flow->has_input ? POLLOUT : 0));
    return (struct pollfd){events ? command.streams[stream] : -1, events, 0};
}

_Noreturn void run_serve(int given) {
    enum { CHILDREN = STREAM_COUNT, PCSH, COUNT };
    sigset_t all;
    sigset_t child;
    sigfillset(&all);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int signals = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
    connection = given;
    long kills_before = memory_kills();
    command = command_start(connection);
    bool in_grace = false;
    while (connection >= 0 || !childless) {
        struct pollfd events[COUNT] = {
            [CHILDREN] = {signals, POLLIN, 0}, [PCSH] = {connection, POLLIN, 0}};
        for (int stream = 0; stream < STREAM_COUNT; stream++)
            events[stream] = interest(stream, !exited || in_grace || is_clearing());
        bool kills = ending && connection < 0;
        if (kills)
            process_tree_signal(SIGKILL, NULL);
        poll(events, COUNT, kills || in_grace ? LOOK_AGAIN_MS : -1);
        for (int stream = 0; stream < STREAM_COUNT; stream++) {
            if (events[stream].revents && events[stream].events & POLLOUT)
                write_input(stream);
            if (events[stream].revents && events[stream].events & POLLIN)
                read_output(stream);
        }
        if (events[CHILDREN].revents)
            reap(signals);
        if (events[PCSH].revents)
            obey();
        in_grace = is_in_grace();
        if (exited && !in_grace && connection >= 0 && !is_clearing())
            report_once_flushed(kills_before);
    }
    _exit(0);
}
