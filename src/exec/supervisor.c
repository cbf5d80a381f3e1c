#include "exec/supervisor.h"

#include "exec/channel.h"
#include "exec/clock.h"
#include "exec/fd.h"
#include "exec/foreground.h"
#include "exec/platform.h"
#include "exec/remove_tree.h"
#include "exec/signals.h"
#include "exec/streams.h"
#include "exec/worker.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

// KILL is repeated at this interval, for what was forked while it was being sent.
enum { KILL_AGAIN_MS = 10 };

// How long its children get to end by themselves, as the `tee` of a script that logs does.
enum { SETTLE_MS = 100 };

// All that is left of a long grace after a Ctrl-C.
enum { HURRIED_MS = 500 };

enum phase {
    RUNNING,  // the command lives
    CLEARING, // it has exited, and what must end with it hasn't yet
    FLUSHING, // its output is still on the way
    REPORTED, // only background children are left
};

struct supervisor {
    struct supervisor_options options;
    struct worker *worker;
    struct streams streams;
    int channel; // -1 once pcsh has closed it
    pid_t command;
    enum phase phase;
    int status;
    int64_t deadline;  // of the timeout, or of KILL once `ending`; 0 for none
    int64_t time_left; // while the timeout is on hold
    int64_t settled;   // when the command's children have had their time
    int holds;         // a bit for each reason
    bool ending, out_of_grace, timed_out, childless;
};

static int wakeup[2];
static volatile sig_atomic_t wakeup_failed; // a write to a pipe needs memory
static struct supervisor *running;

static void on_child(int signal) {
    int saved = errno;
    if (write(wakeup[1], "", 1) < 0)
        wakeup_failed = true;
    errno = saved;
}

static void kill_tree(struct supervisor *self) {
    platform_signal_descendants(SIGKILL);
    self->ending = true;
    self->deadline = now_ms() + KILL_AGAIN_MS;
}

// Not for TERM, which wrappers often send twice.
static void hurry(struct supervisor *self, int signal) {
    int64_t sooner = now_ms() + HURRIED_MS;
    if ((signal == SIGINT || signal == SIGKILL) && sooner < self->deadline)
        self->deadline = sooner;
}

static void begin_ending(struct supervisor *self, int signal) {
    if (self->ending)
        hurry(self, signal);
    if (self->ending || self->phase == REPORTED)
        return;
    platform_signal_descendants(signal);
    platform_signal_descendants(SIGCONT);
    self->ending = true;
    self->deadline = now_ms() + self->options.grace_ms;
}

static void on_deadline(struct supervisor *self) {
    if (self->ending) {
        self->out_of_grace = true;
        kill_tree(self);
    } else {
        self->timed_out = true;
        begin_ending(self, SIGTERM);
    }
}

static void reap(struct supervisor *self) {
    char ignored[64];
    wakeup_failed = false;
    (void)!read(wakeup[0], ignored, sizeof ignored);
    int status;
    pid_t pid;
    while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED)) > 0) {
        if (pid != self->command || self->phase != RUNNING)
            continue;
        if (WIFSTOPPED(status)) {
            if (channel_has_room(self->channel))
                channel_tell(self->channel, MESSAGE_STOPPED, WSTOPSIG(status), 0);
        } else {
            self->status = status;
            self->phase = CLEARING;
            self->streams.pumps[0].exited = self->streams.pumps[1].exited = true;
            int64_t settled = now_ms() + SETTLE_MS;
            self->settled = self->deadline && self->deadline < settled + SETTLE_MS ? 0 : settled;
        }
    }
    self->childless = pid < 0;
}

static void hold(struct supervisor *self, bool begins, int reason) {
    self->holds = begins ? self->holds | 1 << reason : self->holds & ~(1 << reason);
    bool held = self->holds != 0;
    if (held && self->deadline) {
        self->time_left = self->deadline > now_ms() ? self->deadline - now_ms() : 1;
        self->deadline = 0;
    } else if (!held && self->time_left) {
        self->deadline = now_ms() + self->time_left;
        self->time_left = 0;
    }
}

// A hold that began in time must also end after the command has: its output may still be waiting.
static bool may_hold(const struct supervisor *self, bool begins) {
    return !self->ending && (begins ? self->phase == RUNNING : self->phase != REPORTED);
}

static void obey(struct supervisor *self) {
    const struct attendant *attendant = self->worker->attendant;
    struct message order;
    if (channel_receive(self->channel, &order) < 0) {
        if (attendant)
            attendant->lose_channel();
        fd_close(&self->channel);
        if (self->phase != REPORTED) {
            self->out_of_grace = true;
            kill_tree(self);
        }
        return;
    }
    if (order.header.kind == MESSAGE_END)
        begin_ending(self, order.header.value);
    else if (order.header.kind == MESSAGE_SIGNAL && self->phase == RUNNING)
        foreground_signal(self->streams.terminal, self->command, order.header.value);
    else if (order.header.kind == MESSAGE_RESUME && self->phase == RUNNING)
        foreground_resume(self->streams.terminal, self->command, order.header.value);
    else if (order.header.kind == MESSAGE_HOLD && may_hold(self, order.header.value))
        hold(self, order.header.value, order.header.detail == HOLD_FOR_TERMINAL);
    else if (order.header.kind == MESSAGE_ANSWER && attendant)
        attendant->take_answer(self->worker, &order);
    channel_release(&order);
}

// The time that this takes is not the command's.
static void remove_scratch(struct supervisor *self) {
    int64_t began = now_ms();
    remove_tree_before_exit(self->worker->scratch_parent, self->worker->scratch_name);
    if (self->deadline)
        self->deadline += now_ms() - began;
}

// A machine's TERM stays pending here.
static bool is_stopping(void) {
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM);
}

static void advance_phase(struct supervisor *self) {
    struct pump *pumps = self->streams.pumps;
    if (self->phase == CLEARING) {
        if (!self->childless && !self->ending && now_ms() < self->settled)
            return;
        bool must_clear = self->ending || !self->options.linger;
        if (must_clear && (!self->childless || platform_has_orphans())) {
            if (!self->ending)
                platform_signal_descendants(SIGKILL);
            return;
        }
        if (self->worker->scratch_name)
            remove_scratch(self);
        pump_finish(&pumps[0]);
        pump_finish(&pumps[1]);
        self->phase = FLUSHING;
    }
    bool delivered = pumps[0].to < 0 && pumps[1].to < 0;
    if (self->phase == FLUSHING && (delivered || self->out_of_grace)) {
        pump_abandon(&pumps[0]);
        pump_abandon(&pumps[1]);
        // The next run may begin before this process has gone.
        if (self->childless)
            fd_close(&self->worker->lease);
        int flags = (self->timed_out ? EXIT_TIMED_OUT : 0) | (self->childless ? 0 : EXIT_LINGERS) |
                    (is_stopping() ? EXIT_STOPPING : 0);
        channel_tell(self->channel, MESSAGE_EXITED, self->status, flags);
        self->phase = REPORTED;
        self->deadline = 0;
    }
}

static int wait_ms(const struct supervisor *self) {
    int64_t left = self->deadline ? self->deadline - now_ms() : INT_MAX;
    if ((self->phase == CLEARING || wakeup_failed) && left > KILL_AGAIN_MS)
        return KILL_AGAIN_MS;
    if (left >= INT_MAX)
        return self->deadline ? INT_MAX : -1;
    return left < 0 ? 0 : (int)left;
}

static int await(struct supervisor *self, struct pollfd *events, nfds_t count) {
    struct pump *pumps = self->streams.pumps;
    bool briefly = pumps[0].resting || pumps[1].resting;
    pumps[0].resting = pumps[1].resting = false;
    return briefly ? platform_poll_briefly(events, count) : poll(events, count, wait_ms(self));
}

_Noreturn static void supervise(struct supervisor *self) {
    // The attendant's are ready most often, and poll sets up no wait for those after a ready one.
    enum {
        CHILDREN = ATTENDANT_EVENTS,
        CHANNEL,
        STDOUT,
        READERS = STDOUT + 2,
        TERMINAL = READERS + 2,
        COUNT
    };
    const struct attendant *attendant = self->worker->attendant;
    struct pump *pumps = self->streams.pumps;
    while (self->channel >= 0 || !self->childless || self->phase == CLEARING) {
        struct pollfd events[COUNT] = {
            [CHILDREN] = {.fd = wakeup[0], .events = POLLIN},
            [CHANNEL] = {.fd = self->channel, .events = POLLIN},
            [STDOUT] = pump_interest(&pumps[0]),
            [STDOUT + 1] = pump_interest(&pumps[1]),
            [READERS] = pump_reader(&pumps[0]),
            [READERS + 1] = pump_reader(&pumps[1]),
            // With pcsh gone, background children would block on a full terminal.
            [TERMINAL] = {.fd = self->channel < 0 ? self->streams.master : -1, .events = POLLIN},
        };
        if (self->holds && self->streams.terminal >= 0 && self->phase == RUNNING && !self->ending)
            events[STDOUT].fd = events[STDOUT + 1].fd = -1;
        // After the report pcsh takes no questions, and sends what background children will need.
        if (attendant)
            attendant->watch(events, self->phase == REPORTED && self->channel >= 0);
        int first = attendant ? 0 : CHILDREN;
        if (await(self, events + first, (nfds_t)(COUNT - first)) < 0)
            continue;
        if (attendant)
            attendant->serve(events);
        char dropped[PIPE_BUF];
        for (int i = 0; i < 2; i++)
            if (events[READERS + i].revents)
                pump_break(&pumps[i]);
            else if (events[STDOUT + i].revents)
                pump_advance(&pumps[i]);
        if (events[TERMINAL].revents && read(self->streams.master, dropped, sizeof dropped) == 0)
            fd_close(&self->streams.master);
        if (events[CHILDREN].revents || wakeup_failed)
            reap(self);
        if (events[CHANNEL].revents)
            obey(self);
        if (self->deadline && now_ms() >= self->deadline)
            on_deadline(self);
        advance_phase(self);
    }
    _exit(0);
}

static void become_command(void *supervisor) {
    const struct supervisor *self = supervisor;
    // A copy, since this memory may still be the supervisor's.
    struct worker worker = *self->worker;
    worker.supervised = true;
    setpgid(0, 0);
    if (streams_adopt(&self->streams, &worker) < 0)
        worker_fail(&worker);
    signals_reset();
    worker_finish(&worker);
}

// A command that began after its machine's TERM would get only the KILL.
static int refuse_if_stopping(void) {
    errno = ECANCELED;
    return is_stopping() ? -1 : 0;
}

int supervisor_spawn(struct worker *worker, const struct supervisor_options *options) {
    struct supervisor self = {.options = *options, .worker = worker, .channel = worker->channel};
    if (platform_become_supervisor() < 0 || fd_pipe(wakeup) < 0 ||
        fd_set_nonblocking(wakeup[0]) < 0 || fd_set_nonblocking(wakeup[1]) < 0 ||
        sigaction(SIGCHLD, &(struct sigaction){.sa_handler = on_child, .sa_flags = SA_RESTART},
                  NULL) < 0 ||
        streams_open(&self.streams, worker, options->linger, options->any_user) < 0 ||
        refuse_if_stopping() < 0)
        return -1;
    // On a terminal, a Ctrl-Z could stop the child before its exec.
    bool at_once = options->at_once && self.streams.terminal < 0;
    if ((self.command = platform_spawn(become_command, &self, at_once)) < 0)
        return -1;

    running = &self;
    setpgid(self.command, self.command);
    for (int i = 0; i < 3; i++)
        fd_close(&worker->streams[i]);
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigprocmask(SIG_UNBLOCK, &child, NULL);
    self.deadline = options->timeout_ms ? now_ms() + options->timeout_ms : 0;
    if (worker->attendant)
        worker->attendant->begin();
    supervise(&self);
}

pid_t supervisor_fork(void) {
    pid_t child = platform_fork(NULL);
    for (int i = 0; child == 0 && i < 2; i++) {
        fd_close(&running->streams.pumps[i].from);
        fd_close(&running->streams.pumps[i].to);
    }
    return child;
}

bool supervisor_is_due(void) {
    return (running->deadline && now_ms() >= running->deadline) ||
           channel_announces_end(running->channel);
}
