#include "exec/job.h"

#include "exec/channel.h"
#include "exec/fd.h"
#include "exec/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

// Taking a sandbox apart costs more than a short command, so nobody waits for it. Its worker is
// reaped when a later one starts.
struct unreaped {
    pid_t pid;
    struct unreaped *next;
};
static struct unreaped *unreaped;

static void reap_later(pid_t pid) {
    struct unreaped *entry = malloc(sizeof *entry);
    if (entry) {
        *entry = (struct unreaped){pid, unreaped};
        unreaped = entry;
    }
}

static void reap_finished(void) {
    for (struct unreaped **link = &unreaped; *link;) {
        struct unreaped *entry = *link;
        if (waitpid(entry->pid, NULL, WNOHANG) == 0) {
            link = &entry->next;
        } else {
            *link = entry->next;
            free(entry);
        }
    }
}

static void finish(struct job *job) {
    watch_for(&job->messages, 0);
    terminal_close(&job->terminal);
    feed_close(&job->feed);
    capture_finish(&job->captures[0]);
    capture_finish(&job->captures[1]);
    job->on_done(job);
}

static void on_message(void *owner) {
    struct job *job = owner;
    struct job_outcome *outcome = &job->outcome;
    struct message message;
    if (channel_receive(job->channel, &message) < 0) {
        finish(job);
        return;
    }
    struct message_header header = message.header;
    if (header.kind == MESSAGE_FAILED && !outcome->failed_step) {
        outcome->failed_step = header.value;
        outcome->error = header.detail;
        outcome->detail = message.payload;
        message.payload = NULL;
    } else if (header.kind == MESSAGE_TERMINAL && message.fd_count == 1) {
        terminal_attach(&job->terminal, job->find_loop(job), fd_take(&message.fds[0]));
    } else if (header.kind == MESSAGE_STOPPED) {
        terminal_command_stopped(&job->terminal, header.value);
    } else if (header.kind == MESSAGE_QUESTION) {
        job->on_question(job, header.value, message.payload, header.size);
    }
    channel_release(&message);
    if (header.kind == MESSAGE_EXITED) {
        outcome->exited = true;
        outcome->status = header.value;
        outcome->timed_out = header.detail & EXIT_TIMED_OUT;
        job->terminal.relay.is_ending |= outcome->timed_out;
        outcome->lingers = header.detail & EXIT_LINGERS;
        outcome->stopping = header.detail & EXIT_STOPPING;
        finish(job);
    }
}

int job_fork(struct job *job, char **namespaces) {
    reap_finished();
    job->channel = -1;
    job->pid = worker_fork(namespaces, &job->channel);
    return job->pid < 0 ? -1 : 0;
}

int job_connect(struct job *job, const char *folder, const char *name) {
    job->channel = worker_connect(folder, name);
    return job->channel < 0 ? -1 : 0;
}

static struct message steps_message(const char *steps, size_t size) {
    return (struct message){.header = {.kind = MESSAGE_STEPS, .size = (uint32_t)size},
                            .payload = (char *)steps};
}

// A worker that has already failed takes no more, and its report is waiting.
static void send_steps(struct job *job, const struct message *message) {
    bool has_failed = channel_send(job->channel, message) < 0;
    if (has_failed && errno != EPIPE && errno != ECONNRESET && errno != ENOTCONN)
        job->send_error = errno;
}

void job_send(struct job *job, const char *steps, size_t size) {
    struct message message = steps_message(steps, size);
    send_steps(job, &message);
}

static int open_stream(struct job *job, const struct job_streams *streams, int number) {
    if (streams->modes[number] == JOB_INHERIT)
        return fcntl(number, F_DUPFD_CLOEXEC, 0);
    if (streams->modes[number] == JOB_NULL)
        return open("/dev/null", O_RDWR | O_CLOEXEC);
    if (number == 0)
        return feed_open(&job->feed, job->find_loop(job), streams->input, streams->input_size);
    return capture_open(&job->captures[number - 1], job->find_loop(job));
}

int job_start(struct job *job, const char *steps, size_t size, const struct job_streams *streams) {
    if (size > MESSAGE_MAX_PAYLOAD) {
        errno = E2BIG;
        return -1;
    }
    struct message message = steps_message(steps, size);
    int fd = 0;
    while (message.fd_count < 3 && (fd = open_stream(job, streams, message.fd_count)) >= 0)
        message.fds[message.fd_count++] = fd;
    if (fd >= 0) {
        message.header.value = terminal_prepare(&job->terminal, message.fds, job->channel);
        send_steps(job, &message);
    }
    message.payload = NULL;
    channel_release(&message);
    if (fd < 0 || job->send_error) {
        errno = fd < 0 ? errno : job->send_error;
        return -1;
    }
    if (watch_open(&job->messages, job->find_loop(job), job->channel, on_message, job) < 0) {
        job->channel = -1;
        return -1;
    }
    watch_for(&job->messages, UV_READABLE);
    return 0;
}

void job_answer(struct job *job, int number, int verdict, const char *steps, size_t size) {
    struct message answer = {.header = {MESSAGE_ANSWER, number, verdict, (uint32_t)size},
                             .payload = (char *)steps};
    if (job->channel >= 0)
        channel_send(job->channel, &answer);
}

void job_hold(struct job *job, bool held) {
    if (job->channel >= 0)
        channel_tell(job->channel, MESSAGE_HOLD, held, HOLD_FOR_ANSWER);
}

void job_pause(struct job *job, bool paused) {
    watch_for(&job->captures[0].watch, paused ? 0 : UV_READABLE);
    watch_for(&job->captures[1].watch, paused ? 0 : UV_READABLE);
    if (job->channel >= 0)
        channel_tell(job->channel, MESSAGE_HOLD, paused, HOLD_FOR_TERMINAL);
}

void job_signal(struct job *job, int signal) {
    if (job->channel >= 0)
        channel_tell(job->channel, MESSAGE_SIGNAL, signal, 0);
}

void job_cancel(struct job *job, int signal) {
    job->terminal.relay.is_ending = true;
    if (job->channel >= 0)
        channel_tell(job->channel, MESSAGE_END, signal, 0);
}

void job_close(struct job *job, bool wait) {
    terminal_close(&job->terminal);
    feed_close(&job->feed);
    capture_close(&job->captures[0]);
    capture_close(&job->captures[1]);
    if (job->messages.handle)
        job->channel = -1;
    watch_close(&job->messages);
    fd_close(&job->channel);
    free(job->outcome.detail);
    job->outcome.detail = NULL;
    if (job->pid > 0 && !wait)
        reap_later(job->pid);
    while (job->pid > 0 && wait && waitpid(job->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
    job->pid = 0;
}
