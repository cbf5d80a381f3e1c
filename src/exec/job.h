// A job is pcsh's side of one worker: it sends steps, serves the command's streams on the event
// loop, and collects the outcome. Any number of jobs share a loop.
#pragma once

#include "exec/pipes.h"
#include "exec/terminal.h"

enum job_stream { JOB_INHERIT, JOB_NULL, JOB_PIPE };

struct job_streams {
    enum job_stream modes[3];
    const char *input; // for a piped stdin; copied
    size_t input_size;
};

struct job_outcome {
    bool exited; // false if the worker failed or was lost before the command ended
    int status;  // as from wait
    bool timed_out;
    bool lingers;    // whether background children live on
    bool stopping;   // whether its machine was being stopped
    int failed_step; // counted from 1; 0 for none
    int error;
    char *detail;
};

struct job {
    // Called as late as can be, since the first call may take a while.
    uv_loop_t *(*find_loop)(struct job *job);
    pid_t pid;      // 0 for a keeper's worker
    int channel;    // -1 once closed
    int send_error; // why some steps never reached the worker
    struct watch messages;
    struct feed feed;
    struct capture captures[2];
    struct terminal terminal;
    struct job_outcome outcome;
    void (*on_done)(struct job *job);
    // `words` are each ended by NUL. The call that it is about waits for job_answer.
    void (*on_question)(struct job *job, int number, const char *words, size_t size);
};

// Both start from a zeroed job, whose memory must not move before job_close.
int job_fork(struct job *job, char **namespaces);
int job_connect(struct job *job, const char *folder, const char *name);

// Sends steps ahead, which the worker runs while the caller prepares more. A failure shows in the
// outcome.
void job_send(struct job *job, const char *steps, size_t size);

// Sends the last steps with the command's streams. The loop then calls on_done once.
int job_start(struct job *job, const char *steps, size_t size, const struct job_streams *streams);

// Has the supervisor run the steps, and then end the call as `verdict` says (see channel.h).
void job_answer(struct job *job, int number, int verdict, const char *steps, size_t size);

// Stops the timeout's clock, or starts it again.
void job_hold(struct job *job, bool held);

// Stops that clock and the reading of captured output, or starts both again.
void job_pause(struct job *job, bool paused);

// Signals the foreground of the command's terminal, or else the command's process group.
void job_signal(struct job *job, int signal);

// Signals the command's whole tree, and kills it after the grace period.
void job_cancel(struct job *job, int signal);

// Lets go of the worker, which kills a command that still runs. With `wait`, blocks until a forked
// worker is gone.
void job_close(struct job *job, bool wait);
